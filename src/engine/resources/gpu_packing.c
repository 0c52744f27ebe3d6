#include "engine/resources/gpu_packing.h"

#include <inttypes.h>

#include "base/number.h"
#include "engine/log_capture.h"
#include "engine/packing/auto_packing.h"
#include "engine/worker_pool_sizing.h"

int64_t gpu_packing_slots(const struct engine *engine, const struct worker *worker)
{
    return engine->rules.spec->resources.gpu_auto
               ? MIN(engine_tasks_per_gpu(engine), worker->row.slots)
               : worker->row.slots;
}

/* A local worker has no limit to raise. */
static int64_t max_worker_memory(const struct engine *engine)
{
    const struct spec_resources *asked = engine_resources(engine);
    return engine->rules.spec->capabilities.resource_limits
               ? asked->max_memory_bytes * asked->tasks_per_gpu
               : 0;
}

int64_t gpu_packing_memory_needed(const struct engine *engine, const struct task *task)
{
    const struct spec_resources *asked = engine_resources(engine);
    int64_t needed = MIN(task->row.memory_bytes, max_worker_memory(engine));
    return needed > asked->memory_bytes * asked->tasks_per_gpu ? needed : 0;
}

bool gpu_packing_admits(const struct engine *engine, const struct worker *worker,
                        const struct task *task)
{
    int64_t memory_bytes = task ? gpu_packing_memory_needed(engine, task) : 0;
    if (worker->reserved ||
        (task && task->row.max_colocated && worker->busy >= task->row.max_colocated) ||
        (task && !auto_packing_fits(engine, worker, task)))
        return false;
    return memory_bytes ? worker->row.memory_bytes >= memory_bytes
                        : worker_pool_free_slots(engine, worker) > worker->claims;
}

void gpu_packing_reserve(struct engine *engine, const struct task *task)
{
    if (!task->row.max_colocated && !engine->rules.spec->resources.gpu_auto)
        return;
    struct worker *emptiest = NULL;
    for (size_t i = 0; i < engine->worker_count; i++) {
        struct worker *worker = engine->workers[i];
        if (worker_pool_is_usable(engine, worker) && !worker->reserved && worker->busy > 0 &&
            worker->row.memory_bytes >= gpu_packing_memory_needed(engine, task) &&
            (!emptiest || worker->busy < emptiest->busy))
            emptiest = worker;
    }
    if (emptiest)
        emptiest->reserved = true;
}

static bool shares_gpus(const struct engine *engine)
{
    const struct spec_resources *asked = engine_resources(engine);
    return asked->gpu_auto || asked->tasks_per_gpu > 1;
}

/* These are the messages of PyTorch, TensorFlow, JAX, CuPy and the libraries below them. */
static bool ran_out_of_gpu_memory(const struct task *task, const struct ending *ending)
{
    static const char *const phrases[] = {
        "CUDA out of memory",  "CUDA error: out of memory", "HIP out of memory",
        "OutOfMemoryError",    "CUDA_ERROR_OUT_OF_MEMORY",  "cudaErrorMemoryAllocation",
        "RESOURCE_EXHAUSTED",  "ResourceExhaustedError",    "CUBLAS_STATUS_ALLOC_FAILED",
        "OOM when allocating", "CUDNN_STATUS_ALLOC_FAILED",
    };
    bool failed = ending->outcome == OUTCOME_SIGNALLED ||
                  (ending->outcome == OUTCOME_EXITED && ending->code != 0);
    return failed && log_capture_tail_contains(&task->row.stderr_tail, phrases, ARRAY_LEN(phrases));
}

static void reduce_neighbours(struct task *task, struct buf *reason)
{
    int64_t colocated = task->peak_colocated;
    task->row.max_colocated = colocated / 2;
    buf_addf(reason, " among %" PRId64 " tasks, and is tried again ", colocated);
    if (task->row.max_colocated == 1)
        buf_adds(reason, "alone");
    else
        buf_addf(reason, "among %" PRId64, task->row.max_colocated);
}

bool gpu_packing_on_out_of_memory(struct engine *engine, struct task *task,
                                  const struct ending *ending, int64_t now_ms, struct buf *reason)
{
    const struct worker *worker = engine_worker(engine, task->row.worker);
    bool killed = ending->outcome == OUTCOME_NO_MEMORY;
    bool on_gpu = shares_gpus(engine) && ran_out_of_gpu_memory(task, ending);
    if (killed || on_gpu)
        auto_packing_on_out_of_memory(engine, task, on_gpu, now_ms);
    if (killed && worker && worker->row.memory_bytes < max_worker_memory(engine)) {
        task->row.memory_bytes = MIN(2 * worker->row.memory_bytes, max_worker_memory(engine));
        buf_adds(reason, "ran out of memory (OOM) at ");
        number_add_bytes(reason, worker->row.memory_bytes);
        buf_adds(reason, ", and is tried again with ");
        number_add_bytes(reason, task->row.memory_bytes);
    } else if (shares_gpus(engine) && task->peak_colocated > 1 && (killed || on_gpu)) {
        buf_adds(reason, killed ? "ran out of memory (OOM)" : "ran out of GPU memory");
        reduce_neighbours(task, reason);
    } else {
        return false;
    }
    buf_adds(reason, "; this is not charged");
    return true;
}
