#include <scale.h>
#include <stdio.h>

int main(void) {
  const int scaled = scale(6, 7);
  printf("scaled: %d\n", scaled);
  return scaled == 42 ? 0 : 1;
}
