#include "model/worker_host.h"

#include "base/text.h"

void worker_host_copy(struct worker_host *host, const struct worker_host *from)
{
    strlist_free(&host->variables);
    *host = (struct worker_host){ .cores = from->cores,
                                  .limit_millicpus = from->limit_millicpus,
                                  .limit_bytes = from->limit_bytes };
    strlist_add_all(&host->variables, &from->variables);
}

/* MKL, OpenBLAS, BLIS and numexpr fall back on OMP_NUM_THREADS. A share in their own variables
 * would defeat a script that sets only that one, and joblib would no longer divide their threads
 * among its workers. Numba gets none because numba.set_num_threads() fails above its variable. */
const struct library_variable library_variables[] = {
    { .name = "OMP_NUM_THREADS", .gets_share = true },
    { .name = "TF_NUM_INTRAOP_THREADS", .gets_share = true },
    { .name = "RAYON_NUM_THREADS", .gets_share = true },
    { .name = "POLARS_MAX_THREADS", .gets_share = true },
    { .name = "LOKY_MAX_CPU_COUNT", .gets_share = true },
    { .name = "MKL_NUM_THREADS" },
    { .name = "OPENBLAS_NUM_THREADS" },
    { .name = "GOTO_NUM_THREADS" },
    { .name = "BLIS_NUM_THREADS" },
    { .name = "NUMBA_NUM_THREADS" },
    { .name = "NUMEXPR_NUM_THREADS" },
    { .name = "NUMEXPR_MAX_THREADS" },
    { .name = "RAYON_RS_NUM_CPUS" },
    { .name = "TF_FORCE_GPU_ALLOW_GROWTH", .setting = LIBRARY_GPU_MEMORY },
    { .name = "XLA_PYTHON_CLIENT_PREALLOCATE", .setting = LIBRARY_GPU_MEMORY },
    { .name = "XLA_PYTHON_CLIENT_MEM_FRACTION", .setting = LIBRARY_GPU_MEMORY },
    { .name = "XLA_CLIENT_MEM_FRACTION", .setting = LIBRARY_GPU_MEMORY },
    { .name = NULL },
};

const struct library_variable *library_variable_of(const char *entry)
{
    for (const struct library_variable *variable = library_variables; variable->name; variable++) {
        const char *rest = text_after(entry, variable->name);
        if (rest && *rest == '=')
            return variable;
    }
    return NULL;
}
