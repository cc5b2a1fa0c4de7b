#include "torch_threads.h"

/* These two belong to PyTorch's stable C ABI. */
typedef void range_fn(int64_t begin, int64_t end, void *user);
static int32_t (*torch_parallel_for)(int64_t begin, int64_t end, int64_t grain, range_fn *run,
                                     void *user);
static int32_t (*torch_get_num_threads)(uint32_t *threads);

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
  if (!torch_parallel_for) {
    run_range(0, count, &work);
    return;
  }
  /* It fails only if a task throws, which C cannot. */
  torch_parallel_for(0, count, 1, run_range, &work);
}

strew_status create_torch_context(strew_context **context) {
  uint32_t threads = 1;
  if (torch_get_num_threads) torch_get_num_threads(&threads);
  strew_context_options options = {.threads = threads < MAX_THREADS ? threads : MAX_THREADS,
                                   .parallel_for = parallel_for};
  return strew_context_create(&options, context);
}

static PyObject *use_torch_threads(PyObject *Py_UNUSED(module), PyObject *args) {
  PyObject *first, *second;
  if (!PyArg_ParseTuple(args, "OO", &first, &second)) return NULL;
  void *run = PyLong_AsVoidPtr(first);
  void *count = PyErr_Occurred() ? NULL : PyLong_AsVoidPtr(second);
  if (PyErr_Occurred()) return NULL;
  memcpy((void *)&torch_parallel_for, (void *)&run, sizeof run);
  memcpy((void *)&torch_get_num_threads, (void *)&count, sizeof count);
  Py_RETURN_NONE;
}

PyMethodDef torch_thread_methods[] = {{"_use_torch_threads", use_torch_threads, METH_VARARGS, NULL},
                                      {0}};
