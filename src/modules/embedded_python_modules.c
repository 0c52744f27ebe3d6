#include "modules/embedded_python_modules.h"

#include "base/embed.h"
#include "modules_dir.h"

EMBED_TEXT(module_drover, MODULES_DIR "/drover.py");
EMBED_TEXT(module_task, MODULES_DIR "/../../python/drover/_task.py");
EMBED_TEXT(module_ray, MODULES_DIR "/_drover_ray.py");
EMBED_TEXT(module_wandb, MODULES_DIR "/wandb.py");
EMBED_TEXT(module_log, MODULES_DIR "/_drover_log.py");
EMBED_TEXT(module_wandb_stub, MODULES_DIR "/_drover_stand_in.py");
EMBED_TEXT(module_wandb_patch, MODULES_DIR "/_drover_wandb_patch.py");
EMBED_TEXT(module_keras, MODULES_DIR "/_drover_keras.py");
EMBED_TEXT(module_metadata, MODULES_DIR "/_drover_metadata.py");
EMBED_TEXT(module_runs, MODULES_DIR "/_drover_runs.py");
EMBED_TEXT(module_sweep, MODULES_DIR "/_drover_sweep.py");
EMBED_TEXT(module_after_import, MODULES_DIR "/_drover_after_import.py");
EMBED_TEXT(module_joblib, MODULES_DIR "/_drover_joblib.py");
EMBED_TEXT(module_lightning, MODULES_DIR "/_drover_lightning.py");
EMBED_TEXT(module_startup, MODULES_DIR "/_drover_startup.py");
EMBED_TEXT(module_tensorboardx, MODULES_DIR "/_drover_tensorboardx.py");
EMBED_TEXT(module_site, MODULES_DIR "/sitecustomize.py");

/* clang-format off */
#define PRELOAD_MODULES(X) \
    X(__init__) X(attempt) X(cached) X(changed_packages) X(context) X(hazards) \
    X(hidden_libraries) X(import_graph) X(intercept) X(library) X(loader) X(native) X(plan) \
    X(proc_title) X(processes) X(random_draws) X(record) X(recorder) X(request) X(server) \
    X(source) X(watch)
/* clang-format on */
#define PRELOAD_FILE(name) PRELOAD_PACKAGE "/" #name ".py"
#define EMBED_PRELOAD(name) EMBED_TEXT(preload_##name, MODULES_DIR "/" PRELOAD_FILE(name));
#define PRELOAD_ROW(name) { MODULES_PRELOAD, PRELOAD_FILE(name), preload_##name },

PRELOAD_MODULES(EMBED_PRELOAD)

static const struct {
    enum module_set set;
    const char *name;
    const char *text;
} modules[] = {
    { MODULES_DROVER, "drover.py", module_drover },
    { MODULES_DROVER, "_drover_task.py", module_task },
    { MODULES_DROVER, "_drover_ray.py", module_ray },
    { MODULES_WANDB, "wandb.py", module_wandb },
    { MODULES_WANDB, "_drover_log.py", module_log },
    { MODULES_WANDB, "_drover_stand_in.py", module_wandb_stub },
    { MODULES_WANDB, "_drover_wandb_patch.py", module_wandb_patch },
    { MODULES_WANDB, "_drover_keras.py", module_keras },
    { MODULES_WANDB, "_drover_metadata.py", module_metadata },
    { MODULES_WANDB, "_drover_runs.py", module_runs },
    { MODULES_WANDB, "_drover_sweep.py", module_sweep },
    { MODULES_STARTUP, "_drover_after_import.py", module_after_import },
    { MODULES_STARTUP, "_drover_joblib.py", module_joblib },
    { MODULES_STARTUP, "_drover_lightning.py", module_lightning },
    { MODULES_STARTUP, "_drover_startup.py", module_startup },
    { MODULES_STARTUP, "_drover_tensorboardx.py", module_tensorboardx },
    { MODULES_STARTUP, "sitecustomize.py", module_site },
    /* clang-format off */
    PRELOAD_MODULES(PRELOAD_ROW)
    /* clang-format on */
};

void modules_add(enum module_set set, struct strlist *out)
{
    for (size_t i = 0; i < ARRAY_LEN(modules); i++) {
        if (modules[i].set != set)
            continue;
        strlist_add(out, modules[i].name);
        strlist_add(out, modules[i].text);
    }
}
