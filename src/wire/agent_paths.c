#include "wire/agent_paths.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "base/file_tree.h"
#include "base/fs.h"
#include "base/text.h"
#include "model/ids.h"

/* A folder with a link for each runner, whose target is the prefix of its private folders' paths.
 */
#define PRIVATE_DIR_LINKS "views"

struct agent_paths agent_paths_of(const char *work_dir, int64_t task, int64_t rank_dir)
{
    bool is_finish = task == FINISH_TASK;
    AUTO_FREE char *id = is_finish  ? xstrdup("finish")
                         : rank_dir ? xasprintf("%" PRId64 "-%" PRId64, task, rank_dir)
                                    : xasprintf("%" PRId64, task);
    return (struct agent_paths){
        .checkpoint = xasprintf("%s/checkpoint-%s", work_dir, id),
        .output = xasprintf("%s/output-%s", work_dir, id),
        .params_file = xasprintf("%s/params-%s.json", work_dir, id),
        .items_file = xasprintf("%s/items-%s.txt", work_dir, id),
        .module_log = xasprintf("%s/log-%s.jsonl", work_dir, id),
        .prepared = xasprintf("%s/prepared", work_dir),
        .prepared_working = xasprintf("%s/prepared-working", work_dir),
        .best = is_finish ? xasprintf("%s/best", work_dir) : NULL,
        .results = is_finish ? xasprintf("%s/results", work_dir) : NULL,
        .name = xstrdup(id),
    };
}

void agent_paths_free(struct agent_paths *paths)
{
    free(paths->checkpoint);
    free(paths->output);
    free(paths->params_file);
    free(paths->items_file);
    free(paths->module_log);
    free(paths->prepared);
    free(paths->prepared_working);
    free(paths->best);
    free(paths->results);
    free(paths->name);
}

char *agent_paths_config_file(const char *work_dir, const char *config_path)
{
    return xasprintf("%s/%s", work_dir, basename(config_path));
}

int agent_paths_record_private_dirs(const char *work_dir, const char *folder, const char *prefix,
                                    struct error *err)
{
    AUTO_FREE char *links = xasprintf("%s/" PRIVATE_DIR_LINKS, work_dir);
    AUTO_FREE char *link = xasprintf("%s/%d", links, (int)getpid());
    AUTO_FREE char *target = xasprintf("%s%s", folder, prefix);
    if (fs_make_dirs(links, 0700, err) < 0)
        return -1;
    return symlink(target, link) < 0 && errno != EEXIST ? error_errno(err, errno, "create %s", link)
                                                        : 0;
}

static void discard_private_dirs(const char *prefix)
{
    const char *slash = strrchr(prefix, '/');
    if (!slash || !text_after(slash + 1, AGENT_PATHS_PRIVATE_DIR_PREFIX))
        return;
    AUTO_FREE char *folder = xstrndup(prefix, (size_t)(slash - prefix) + 1);
    AUTO(strlist_free) struct strlist names = { 0 };
    struct error gone;
    if (fs_list(folder, &names, &gone) < 0)
        return;
    for (size_t i = 0; i < names.len; i++) {
        AUTO_FREE char *path = xasprintf("%s%s", folder, names.items[i]);
        if (text_after(path, prefix))
            fs_discard(path);
    }
}

void agent_paths_list_private_dirs(const char *work_dir, struct strlist *prefixes)
{
    AUTO_FREE char *folder = xasprintf("%s/" PRIVATE_DIR_LINKS, work_dir);
    AUTO(tree_free) struct tree links = { 0 };
    struct error none;
    if (tree_scan(folder, (struct tree_filter){ 0 }, &links, &none) < 0)
        return;
    for (size_t i = 0; i < links.len; i++)
        if (links.entries[i].target && !strlist_has(prefixes, links.entries[i].target))
            strlist_add(prefixes, links.entries[i].target);
}

void agent_paths_discard(const char *work_dir)
{
    AUTO(strlist_free) struct strlist prefixes = { 0 };
    agent_paths_list_private_dirs(work_dir, &prefixes);
    for (size_t i = 0; i < prefixes.len; i++)
        discard_private_dirs(prefixes.items[i]);
    fs_discard(work_dir);
}
