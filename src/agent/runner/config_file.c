#include "agent/runner/config_file.h"

#include <string.h>

#include "agent/isolation/private_dir.h"
#include "base/fs.h"
#include "base/text.h"

static char *path_in_work_folder(const struct artifact_client *files)
{
    return agent_paths_config_file(files->config->work_dir, files->assignment->config_path);
}

static void leave_out_of_view(struct private_dir *view, const char *path)
{
    AUTO_FREE char *folder = realpath(view->path, NULL);
    AUTO_FREE char *file = realpath(path, NULL);
    const char *rest = folder && file ? text_after(file, folder) : NULL;
    xstrset(&view->config_file, rest && *rest == '/' ? rest + 1 : NULL);
}

int config_file_write(struct artifact_client *files, struct error *err)
{
    const char *text = files->assignment->config_text;
    const char *given = files->assignment->config_path;
    if (!*text)
        return 0;
    AUTO_FREE char *working = artifact_client_working_folder(files);
    AUTO_FREE char *folder = realpath(*working ? working : ".", NULL);
    if (folder) {
        files->config_file = *given == '/' ? xstrdup(given) : xasprintf("%s/%s", folder, given);
        struct error unwritable;
        if (fs_replace(files->config_file, text, strlen(text), &unwritable) == 0) {
            if (files->view)
                leave_out_of_view(files->view, files->config_file);
            return 0;
        }
    }
    free(files->config_file);
    files->config_file = path_in_work_folder(files);
    return fs_replace(files->config_file, text, strlen(text), err);
}

void config_file_fill_in(const struct artifact_client *files, struct strlist *words)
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

void config_file_discard(struct artifact_client *files)
{
    if (files->config_file)
        fs_discard(files->config_file);
    xstrset(&files->config_file, NULL);
}
