#include "client/submit/run_from.h"

#include <errno.h>
#include <libgen.h>
#include <string.h>

#include "base/text.h"
#include "client/submit/program_check.h"
#include "yaml/node.h"

/* Without a file, the key starts from the current folder. */
static int resolve(const struct draft *draft, char **out, struct error *err)
{
    const char *given = draft->spec->run_from ? draft->spec->run_from : ".";
    AUTO_FREE char *file = xstrdup(draft->submission.path);
    AUTO_FREE char *path =
        *given == '/' ? xasprintf("%s/", given) : xasprintf("%s/%s/", dirname(file), given);
    *out = realpath(path, NULL);
    if (!*out)
        return spec_refuse(draft->spec, "run_from", err,
                           "%s: %s; name a folder by its path from the file's, such as `..`", path,
                           strerror(errno));
    return 0;
}

static void follow_wandb_agent(struct draft *draft)
{
    struct spec *spec = draft->spec;
    struct program program = program_of(spec);
    const char *own = draft->submission.folder;
    AUTO_FREE char *current = realpath(".", NULL);
    if (!current || text_equal(current, own) || !program_check_folder(&program, current))
        return;
    if (!program_check_folder(&program, own))
        draft->submission.folder = arena_strdup(&draft->arena, current);
    else
        node_warn(&spec->warnings, program.node,
                  "the one in %s runs, where `wandb agent` would run the one in %s; add `run_from` "
                  "to say which you mean",
                  own, current);
}

int run_from_choose(struct draft *draft, struct error *err)
{
    const struct spec *spec = draft->spec;
    AUTO_FREE char *folder = NULL;
    if (spec->run_from) {
        if (resolve(draft, &folder, err) < 0)
            return -1;
        draft->submission.folder = arena_strdup(&draft->arena, folder);
    } else if ((spec->program || spec->wandb) && !(spec->on_cluster && spec->cluster.workdir)) {
        follow_wandb_agent(draft);
    }
    return 0;
}

int run_from_revise(struct draft *draft, const struct draft *current, bool reads_code,
                    struct error *err)
{
    const struct spec *spec = draft->spec;
    const struct spec_volume *storage = spec->on_cluster ? NULL : spec->storage.volume;
    AUTO_FREE char *folder = NULL;
    if (text_equal(spec->run_from, current->spec->run_from))
        return 0;
    if (!reads_code)
        return spec_refuse(spec, "run_from", err, "changes the run's code; add --update");
    if (resolve(draft, &folder, err) < 0)
        return -1;
    if (storage && *storage->local != '/' && !text_equal(folder, current->submission.folder))
        return spec_refuse(spec, "run_from", err,
                           "would move the volume that holds this run's outputs; start a new run");
    draft->submission.folder = arena_strdup(&draft->arena, folder);
    return 0;
}
