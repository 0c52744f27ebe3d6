#include "client/submit/project_folder.h"

#include <errno.h>
#include <libgen.h>
#include <string.h>

#include "base/text.h"
#include "client/submit/program_check.h"
#include "yaml/node.h"

/* Without a file, the key starts from the current folder. */
static int resolve(const struct run_request *run_request, char **out, struct error *err)
{
    const char *given = run_request->spec->run_from ? run_request->spec->run_from : ".";
    AUTO_FREE char *file = xstrdup(run_request->submission.path);
    AUTO_FREE char *path =
        *given == '/' ? xasprintf("%s/", given) : xasprintf("%s/%s/", dirname(file), given);
    *out = realpath(path, NULL);
    if (!*out)
        return spec_refuse(run_request->spec, "run_from", err,
                           "%s: %s; name a folder by its path from the file's, such as `..`", path,
                           strerror(errno));
    return 0;
}

static void follow_wandb_agent(struct run_request *run_request)
{
    struct spec *spec = run_request->spec;
    struct program program = program_detect(spec);
    const char *own = run_request->submission.folder;
    AUTO_FREE char *current = realpath(".", NULL);
    if (!current || text_equal(current, own) || !program_check_is_in_folder(&program, current))
        return;
    if (!program_check_is_in_folder(&program, own))
        run_request->submission.folder = arena_strdup(&run_request->arena, current);
    else
        node_warn(&spec->warnings, program.node,
                  "the one in %s runs, where `wandb agent` would run the one in %s; add `run_from` "
                  "to say which you mean",
                  own, current);
}

int project_folder_choose(struct run_request *run_request, struct error *err)
{
    const struct spec *spec = run_request->spec;
    AUTO_FREE char *folder = NULL;
    if (spec->run_from) {
        if (resolve(run_request, &folder, err) < 0)
            return -1;
        run_request->submission.folder = arena_strdup(&run_request->arena, folder);
    } else if ((spec->program || spec->wandb) && !spec_image_workdir(spec)) {
        follow_wandb_agent(run_request);
    }
    return 0;
}

int project_folder_revise(struct run_request *run_request, const struct run_request *current,
                          bool reads_code, struct error *err)
{
    const struct spec *spec = run_request->spec;
    const struct spec_volume *storage = spec->capabilities.containers ? NULL : spec->storage.volume;
    AUTO_FREE char *folder = NULL;
    if (text_equal(spec->run_from, current->spec->run_from))
        return 0;
    if (!reads_code)
        return spec_refuse(spec, "run_from", err, "changes the run's code; add --update");
    if (resolve(run_request, &folder, err) < 0)
        return -1;
    if (storage && *storage->local != '/' && !text_equal(folder, current->submission.folder))
        return spec_refuse(spec, "run_from", err,
                           "would move the volume that holds this run's outputs; start a new run");
    run_request->submission.folder = arena_strdup(&run_request->arena, folder);
    return 0;
}
