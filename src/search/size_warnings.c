#include "search/size_warnings.h"

#include <inttypes.h>

#include "base/text.h"
#include "search/grid_index.h"
#include "spec/sweep/repeats.h"

static bool has_set_end(const struct spec *spec)
{
    return spec->run_cap || spec->metric.has_target || spec->budget.time_ms ||
           spec->budget.gpu_hours > 0;
}

void size_warnings_add(struct spec *spec)
{
    if (spec->method == METHOD_GRID)
        return;
    struct grid_index grid_index = grid_index_make(&spec->searched, false);
    int64_t size = grid_index.size;
    grid_index_free(&grid_index);

    bool duplicates = repeats_allow_duplicates(spec);
    const struct node *method = node_find(spec->document, "method");
    if ((duplicates || size == AXIS_ENDLESS) && !has_set_end(spec))
        node_warn(&spec->warnings, method ? method : node_find(spec->document, "parameters"),
                  "%s search never ends by itself; set run_cap (--trials N), metric.target or "
                  "budget.time, or %s",
                  method ? method->text : "random",
                  spec->repeats.confirm ? "`confirm` never begins"
                                        : "stop it when you have seen enough");
    if (duplicates && spec->run_cap > size)
        node_warn(&spec->warnings, node_find(spec->document, "run_cap"),
                  "%" PRId64 " random trials from only %" PRId64 " combination%s will repeat some; "
                  "method: grid runs each once",
                  spec->run_cap, size, text_plural(size));
}
