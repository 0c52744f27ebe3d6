#include "agent/isolation/private_dir_location.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "agent/container_env_memory.h"
#include "base/fs.h"
#include "base/text.h"
#include "wire/agent_paths.h"

/* Returns the parent with a trailing slash. `folder` must have one too. */
static char *parent_of(const char *folder)
{
    const char *slash = memrchr(folder, '/', strlen(folder) - 1);
    return xstrndup(folder, slash ? (size_t)(slash - folder) + 1 : 1);
}

/* Other runners may be creating the same links at the same time. */
static int link_entries(const char *folder, const char *mirror, struct error *err)
{
    AUTO(strlist_free) struct strlist names = { 0 };
    struct error ignored;
    if (fs_make_dirs(mirror, 0700, err) < 0)
        return -1;
    if (fs_list(folder, &names, &ignored) < 0)
        return 0;
    for (size_t i = 0; i < names.len; i++) {
        AUTO_FREE char *target = xasprintf("%s%s", folder, names.items[i]);
        AUTO_FREE char *link = xasprintf("%s%s", mirror, names.items[i]);
        if (symlink(target, link) < 0 && errno != EEXIST)
            return error_errno(err, errno, "create %s", link);
    }
    return 0;
}

/* Finds or creates a writable directory that has the same entries and the same ancestors as
 * `folder`. A folder's mirror is placed next to the link to the real folder. */
static int find_writable_dir(const struct agent_config *config, const char *folder,
                             const char *name, bool may_write, char **place, struct error *err)
{
    if (may_write && access(folder, W_OK | X_OK) == 0) {
        *place = xstrdup(folder);
        return agent_paths_record_private_dirs(config->work_dir, folder, name, err);
    }
    AUTO_FREE char *parent = parent_of(folder);
    AUTO_FREE char *above = text_equal(folder, "/") ? xasprintf("%s/", config->work_dir) : NULL;
    if (!above && find_writable_dir(config, parent, name, !config->in_container, &above, err) < 0)
        return -1;
    *place = xasprintf("%s%sparent/", above, name);
    return link_entries(folder, *place, err);
}

int private_dir_location_choose(const struct agent_config *config,
                                const struct assignment *assignment, char **prefix, bool *on_volume,
                                struct error *err)
{
    if ((config->in_container && assignment->snapshot) || !*assignment->private_dir_prefix) {
        *prefix = xasprintf("%s/code-", config->work_dir);
        return 0;
    }
    AUTO_FREE char *folder = xasprintf("%s/", assignment->folder);
    AUTO_FREE char *parent = parent_of(folder);
    AUTO_FREE char *place = NULL;
    if (find_writable_dir(config, parent, assignment->private_dir_prefix, true, &place, err) < 0)
        return error_wrap(err, "could not make a private folder");
    *on_volume =
        config->in_container && text_equal(place, parent) && !container_is_same_mount(place, "/");
    *prefix = xasprintf("%s%s", place, assignment->private_dir_prefix);
    return 0;
}
