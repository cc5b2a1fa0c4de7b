/* Runs calls on behalf of PyTorch: on its threads, and into tensors that it has just made. */
#include "binding.h"

/* torch_parallel_for and torch_get_num_threads, of PyTorch's stable C ABI. */
typedef void range_fn(int64_t begin, int64_t end, void *user);
static int32_t (*host_parallel_for)(int64_t begin, int64_t end, int64_t grain, range_fn *run,
                                    void *user);
static int32_t (*host_get_num_threads)(uint32_t *threads);

enum { MAX_THREADS = 1024 };

typedef struct job {
  strew_task_fn task;
  void *argument;
} job;

static void run_range(int64_t begin, int64_t end, void *user) {
  const job *work = user;
  for (int64_t i = begin; i < end; i++) work->task(work->argument, i);
}

static void parallel_for(void *Py_UNUSED(user), int64_t count, strew_task_fn task, void *argument) {
  job work = {task, argument};
  /* It fails only if a task throws, which C cannot. */
  host_parallel_for(0, count, 1, run_range, &work);
}

bool create_host_context(strew_context **context) {
  uint32_t threads;
  if (!host_parallel_for || host_get_num_threads(&threads) != 0) {
    PyErr_SetString(PyExc_RuntimeError, "the host's threads are not available");
    return false;
  }
  strew_context_options options = {.threads = threads < MAX_THREADS ? threads : MAX_THREADS,
                                   .parallel_for = parallel_for};
  return check_status(strew_context_create(&options, context));
}

static PyObject *use_host_threads(PyObject *Py_UNUSED(module), PyObject *args) {
  PyObject *first, *second;
  if (!PyArg_ParseTuple(args, "OO", &first, &second)) return NULL;
  void *run = PyLong_AsVoidPtr(first);
  void *count = PyErr_Occurred() ? NULL : PyLong_AsVoidPtr(second);
  if (PyErr_Occurred()) return NULL;
  memcpy((void *)&host_parallel_for, (void *)&run, sizeof run);
  memcpy((void *)&host_get_num_threads, (void *)&count, sizeof count);
  Py_RETURN_NONE;
}

/* _on_host(stream, fresh_out, function, *args, **kwargs) */
static PyObject *on_host(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t count,
                         PyObject *keywords) {
  if (count < 3) return PyErr_Format(PyExc_TypeError, "_on_host() needs three arguments or more");
  call_mode outer = current_mode;
  call_mode inner = {.probe = outer.probe,
                     .on_host = true,
                     .fresh_out = args[1] == Py_True,
                     .stream = PyLong_AsVoidPtr(args[0])};
  if (PyErr_Occurred()) return NULL;
  current_mode = inner;
  PyObject *result = PyObject_Vectorcall(args[2], args + 3, (size_t)count - 3, keywords);
  current_mode = outer;
  return result;
}

PyMethodDef host_methods[] = {{"_use_host_threads", use_host_threads, METH_VARARGS, NULL},
                              {"_on_host", AS_METHOD(on_host), METH_FASTCALL | METH_KEYWORDS, NULL},
                              {0}};
