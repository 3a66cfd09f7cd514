#include "scale.h"

int scale(int value, int factor) { return value * factor; }
