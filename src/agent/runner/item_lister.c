#include "agent/runner/item_lister.h"

#include <errno.h>
#include <stdio.h>

#include "agent/runner/artifact_client.h"
#include "base/fs.h"
#include "base/item_list.h"
#include "base/text.h"
#include "base/wildcard.h"

struct lister {
    const struct agent_paths *workspace;
    bool in_output;
    FILE *list;
};

static int add_item(void *context, const char *item, struct error *err)
{
    const struct lister *lister = context;
    const char *rest = lister->in_output ? text_after(item, lister->workspace->output) : NULL;
    if (fprintf(lister->list, "%s%s%c", rest ? lister->workspace->prepared : "", rest ? rest : item,
                '\0') < 0)
        return error_errno(err, errno, "write the list of items");
    return 0;
}

/* Returns the path as it would appear in `list_path`: escaped if that is a glob. */
static char *as_list_path(const struct assignment *assignment, const char *path)
{
    struct buf text = { 0 };
    (assignment->list_is_glob ? wildcard_add_escaped : buf_adds)(&text, path);
    return buf_steal(&text);
}

/* The files that tasks will find in the prepared folder are still in this attempt's output
 * folder. */
static int write_list(const struct attempt_files *files, const char *folder, struct error *err)
{
    const struct assignment *assignment = files->assignment;
    AUTO_FREE char *prepared = as_list_path(assignment, files->workspace.prepared);
    AUTO_FREE char *output = as_list_path(assignment, files->workspace.output);
    const char *rest = text_after(assignment->list_path, prepared);
    AUTO_FREE char *source =
        rest ? xasprintf("%s%s", output, rest) : xstrdup(assignment->list_path);
    AUTO_FREE char *path = xasprintf("%s/" ITEMS_FILE, folder);
    AUTO(fclose) FILE *list = fopen(path, "we");
    if (!list)
        return error_errno(err, errno, "create %s", path);
    struct lister lister = { &files->workspace, rest && assignment->list_is_glob, list };
    if ((assignment->list_is_glob ? item_list_glob : item_list_lines)(".", source, add_item,
                                                                      &lister, err) < 0)
        return -1;
    return fflush(list) == 0 ? 0 : error_errno(err, errno, "write %s", path);
}

int item_lister_run(const struct attempt_files *files, struct error *err)
{
    AUTO_FREE char *folder = xasprintf("%s/listing", files->config->work_dir);
    int result = fs_make_dirs(folder, 0700, err) < 0 || write_list(files, folder, err) < 0
                     ? -1
                     : artifact_client_upload_items(files, folder, err);
    fs_discard(folder);
    return result;
}
