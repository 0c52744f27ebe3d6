#include "wire/agent_paths.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "base/file_tree.h"
#include "base/fs.h"
#include "base/text.h"

/* Holds a link for each runner, to the start of its private folders' paths. */
#define VIEWS "views"

struct agent_paths agent_paths_of(const char *work_dir, int64_t task, int64_t rank_dir)
{
    AUTO_FREE char *id =
        rank_dir ? xasprintf("%" PRId64 "-%" PRId64, task, rank_dir) : xasprintf("%" PRId64, task);
    return (struct agent_paths){
        .checkpoint = xasprintf("%s/checkpoint-%s", work_dir, id),
        .output = xasprintf("%s/output-%s", work_dir, id),
        .params_file = xasprintf("%s/params-%s.json", work_dir, id),
        .items_file = xasprintf("%s/items-%s.txt", work_dir, id),
        .module_log = xasprintf("%s/log-%s.jsonl", work_dir, id),
        .prepared = xasprintf("%s/prepared", work_dir),
        .prepared_working = xasprintf("%s/prepared-working", work_dir),
        .name = xstrdup(id),
    };
}

void agent_paths_free(struct agent_paths *workspace)
{
    free(workspace->checkpoint);
    free(workspace->output);
    free(workspace->params_file);
    free(workspace->items_file);
    free(workspace->module_log);
    free(workspace->prepared);
    free(workspace->prepared_working);
    free(workspace->name);
}

char *agent_paths_config_file(const char *work_dir, const char *config_path)
{
    return xasprintf("%s/%s", work_dir, basename(config_path));
}

int agent_paths_note_views(const char *work_dir, const char *folder, const char *prefix,
                           struct error *err)
{
    AUTO_FREE char *links = xasprintf("%s/" VIEWS, work_dir);
    AUTO_FREE char *link = xasprintf("%s/%d", links, (int)getpid());
    AUTO_FREE char *target = xasprintf("%s%s", folder, prefix);
    if (fs_make_dirs(links, 0700, err) < 0)
        return -1;
    return symlink(target, link) < 0 && errno != EEXIST ? error_errno(err, errno, "create %s", link)
                                                        : 0;
}

static void discard_views(const char *start)
{
    const char *slash = strrchr(start, '/');
    if (!slash || !text_after(slash + 1, AGENT_PATHS_VIEW_PREFIX))
        return;
    AUTO_FREE char *folder = xstrndup(start, (size_t)(slash - start) + 1);
    AUTO(strlist_free) struct strlist names = { 0 };
    struct error gone;
    if (fs_list(folder, &names, &gone) < 0)
        return;
    for (size_t i = 0; i < names.len; i++) {
        AUTO_FREE char *path = xasprintf("%s%s", folder, names.items[i]);
        if (text_after(path, start))
            fs_discard(path);
    }
}

void agent_paths_discard(const char *work_dir)
{
    AUTO_FREE char *folder = xasprintf("%s/" VIEWS, work_dir);
    AUTO(tree_free) struct tree links = { 0 };
    AUTO(strlist_free) struct strlist done = { 0 };
    struct error none;
    if (tree_scan(folder, (struct tree_filter){ 0 }, &links, &none) < 0)
        tree_free(&links);
    for (size_t i = 0; i < links.len; i++) {
        const char *start = links.entries[i].target;
        if (!start || strlist_has(&done, start))
            continue;
        discard_views(start);
        strlist_add(&done, start);
    }
    fs_discard(work_dir);
}
