#include "agent/runner/config_file.h"

#include <string.h>

#include "agent/isolation/private_dir.h"
#include "base/fs.h"
#include "base/path.h"

static char *path_in_work_folder(const struct attempt_files *files)
{
    return agent_paths_config_file(files->config->work_dir, files->assignment->config_path);
}

static void exclude_from_changes(struct private_dir *private_dir, const char *path)
{
    AUTO_FREE char *folder = realpath(private_dir->path, NULL);
    AUTO_FREE char *file = realpath(path, NULL);
    xstrset(&private_dir->config_file, folder && file ? path_within(file, folder) : NULL);
}

int config_file_write(struct attempt_files *files, struct error *err)
{
    const char *text = files->assignment->config_text;
    const char *given = files->assignment->config_path;
    if (!*text)
        return 0;
    AUTO_FREE char *working = attempt_files_working_folder(files);
    AUTO_FREE char *folder = realpath(*working ? working : ".", NULL);
    if (folder) {
        files->config_file = path_resolve(folder, given);
        struct error unwritable;
        if (fs_replace(files->config_file, text, strlen(text), &unwritable) == 0) {
            if (files->private_dir)
                exclude_from_changes(files->private_dir, files->config_file);
            return 0;
        }
    }
    free(files->config_file);
    files->config_file = path_in_work_folder(files);
    return fs_replace(files->config_file, text, strlen(text), err);
}

void config_file_fill_in(const struct attempt_files *files, struct strlist *words)
{
    AUTO_FREE char *known = files->config_file ? path_in_work_folder(files) : NULL;
    for (size_t i = 0; known && i < words->len; i++) {
        AUTO_FREE char *given = words->items[i];
        struct buf word = { 0 };
        const char *rest = given;
        for (const char *at; (at = strstr(rest, known)); rest = at + strlen(known))
            buf_addf(&word, "%.*s%s", (int)(at - rest), rest, files->config_file);
        buf_adds(&word, rest);
        words->items[i] = buf_steal(&word);
    }
}

void config_file_discard(struct attempt_files *files)
{
    if (files->config_file)
        fs_discard(files->config_file);
    xstrset(&files->config_file, NULL);
}
