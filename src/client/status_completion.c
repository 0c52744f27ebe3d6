#include "client/status_completion.h"

#include "base/fs.h"
#include "base/self_exe.h"
#include "base/text.h"
#include "coordinator/api_types/run_status.h"
#include "wire/rerun_request.h"

/* A worker that has neither a process nor a node is still waiting for its GPUs. */
static int64_t count_held_gpus(const json_t *workers)
{
    int64_t count = 0;
    for (size_t i = 0; i < json_array_size(workers); i++) {
        const json_t *worker = json_array_get(workers, i);
        if (json_get_int(worker, "pid") || json_get_text(worker, "node"))
            count += json_get_int(worker, "gpu_count");
    }
    return count;
}

/* A coordinator of release 0.1.0 gives the task's own command instead, which stays. */
static void complete_rerun_line(const struct run_handle *handle, json_t *best)
{
    const char *given = json_get_text(best, "command");
    if (!given || !text_after(given, "drover rerun "))
        return;
    bool is_on_path = fs_has_program("drover", getenv("PATH"), ".");
    AUTO_FREE char *path = is_on_path ? NULL : realpath(self_command(), NULL);
    const char *program = path ? path : "drover";
    AUTO_FREE char *line = rerun_line_new(program, handle->name, json_get_int(best, "task"));
    json_object_set_new(best, "command", json_text(line));
}

void status_complete(const struct run_handle *handle, json_t *status, bool is_orphaned)
{
    if (!status)
        return;
    run_handle_rename_in_status(handle, status);
    complete_rerun_line(handle, json_object_get(status, "best"));
    json_object_set_new(status, "owner", json_text(handle->owner));
    json_object_set_new(status, "gpus",
                        is_orphaned
                            ? json_null()
                            : json_integer(count_held_gpus(json_object_get(status, "workers"))));
    if (is_orphaned && text_equal(json_get_text(status, "state"), run_state_name(RUN_RUNNING)))
        json_object_set_new(status, "state", json_string(RUN_STATUS_UNSUPERVISED));
}
