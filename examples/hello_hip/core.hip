#include <Python.h>
#include <hip/hip_runtime.h>

namespace {

__global__ void scale_kernel(double* value, double factor) { *value *= factor; }

hipError_t scale_on_device(double& value, double factor) {
  double* on_device = nullptr;
  hipError_t error = hipMalloc(&on_device, sizeof value);
  if (error != hipSuccess) return error;
  error = hipMemcpy(on_device, &value, sizeof value, hipMemcpyHostToDevice);
  if (error == hipSuccess) {
    scale_kernel<<<1, 1>>>(on_device, factor);
    error = hipGetLastError();
  }
  if (error == hipSuccess) error = hipMemcpy(&value, on_device, sizeof value, hipMemcpyDeviceToHost);
  const hipError_t freed = hipFree(on_device);
  return error == hipSuccess ? freed : error;
}

PyObject* scale(PyObject*, PyObject* arguments) {
  double value = 0;
  double factor = 0;
  if (PyArg_ParseTuple(arguments, "dd", &value, &factor) == 0) return nullptr;
  const hipError_t error = scale_on_device(value, factor);
  if (error != hipSuccess) return PyErr_Format(PyExc_RuntimeError, "HIP: %s", hipGetErrorName(error));
  return PyFloat_FromDouble(value);
}

PyObject* device_count(PyObject*, PyObject*) {
  int count = 0;
  return PyLong_FromLong(hipGetDeviceCount(&count) == hipSuccess ? count : 0);
}

PyMethodDef methods[] = {{"scale", scale, METH_VARARGS, "Multiplies two numbers on the GPU."},
                         {"device_count", device_count, METH_NOARGS, "How many GPUs HIP finds."},
                         {}};
PyModuleDef definition = {PyModuleDef_HEAD_INIT, "_core", nullptr, -1, methods};

}  // namespace

PyMODINIT_FUNC PyInit__core() { return PyModule_Create(&definition); }
