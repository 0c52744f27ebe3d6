#include "wire/workspace.h"

#include <inttypes.h>

#include "base/alloc.h"

struct workspace workspace_of(const char *work_dir, int64_t task, int64_t berth)
{
    AUTO_FREE char *id =
        berth ? xasprintf("%" PRId64 "-%" PRId64, task, berth) : xasprintf("%" PRId64, task);
    return (struct workspace){
        .checkpoint = xasprintf("%s/checkpoint-%s", work_dir, id),
        .output = xasprintf("%s/output-%s", work_dir, id),
        .code = xasprintf("%s/code-%s", work_dir, id),
        .params_file = xasprintf("%s/params-%s.json", work_dir, id),
        .items_file = xasprintf("%s/items-%s.txt", work_dir, id),
        .module_log = xasprintf("%s/log-%s.jsonl", work_dir, id),
        .prepared = xasprintf("%s/prepared", work_dir),
    };
}

void workspace_free(struct workspace *workspace)
{
    free(workspace->checkpoint);
    free(workspace->output);
    free(workspace->code);
    free(workspace->params_file);
    free(workspace->items_file);
    free(workspace->module_log);
    free(workspace->prepared);
}
