#include "client/pull/merge_conflict_check.h"

#include <inttypes.h>

/* Each maps a path to the first task that has it. */
struct owners {
    json_t *folders;
    json_t *files;
};

static int claim(struct owners *owners, const struct tree_entry *entry, int64_t task,
                 struct error *err)
{
    bool is_folder = entry->kind == TREE_FOLDER;
    const json_t *file_owner = json_object_get(owners->files, entry->path);
    const json_t *folder_owner = json_object_get(owners->folders, entry->path);
    if (!file_owner && !folder_owner)
        json_object_set_new_nocheck(is_folder ? owners->folders : owners->files, entry->path,
                                    json_integer(task));
    if (!file_owner && (is_folder || !folder_owner))
        return 0;
    return error_set(err, ERR_CONFLICT,
                     "tasks %" PRId64 " and %" PRId64
                     " both have %s%s, so nothing was pulled; name "
                     "each output after its item or task, or pull without --merge",
                     (int64_t)json_integer_value(file_owner ? file_owner : folder_owner), task,
                     entry->path, is_folder || folder_owner ? " (a file and a folder)" : "");
}

int output_merge_check(const struct downloads *outputs, struct error *err)
{
    AUTO_JSON json_t *folders = json_object();
    AUTO_JSON json_t *files = json_object();
    struct owners owners = { folders, files };
    for (size_t i = 0; i < outputs->len; i++) {
        const struct download *output = &outputs->items[i];
        for (size_t j = 0; j < output->tree.len; j++)
            if (claim(&owners, &output->tree.entries[j], output->folder.task, err) < 0)
                return -1;
    }
    return 0;
}
