#include "agent/isolation/editable_install.h"

#include <glob.h>
#include <string.h>

#include "base/fs.h"
#include "base/wildcard.h"

#define LARGEST_FILE_BYTES MIB

static void replace_in_file(const char *path, const char *from, const char *to)
{
    AUTO(buf_free) struct buf text = { 0 };
    AUTO(buf_free) struct buf changed = { 0 };
    struct error left_as_it_is;
    if (fs_read(path, LARGEST_FILE_BYTES, &text, &left_as_it_is) < 0)
        return;
    const char *rest = buf_str(&text);
    bool found = false;
    for (const char *match; (match = strstr(rest, from)); rest = match + strlen(from)) {
        /* The folder of task 1 starts the name of that of task 12. */
        bool is_whole = strchr("/\r\n'\"", match[strlen(from)]) != NULL;
        buf_add(&changed, rest, (size_t)(match - rest));
        buf_adds(&changed, is_whole ? to : from);
        found = found || is_whole;
    }
    buf_adds(&changed, rest);
    struct stat info;
    if (found && stat(path, &info) == 0 &&
        fs_replace(path, changed.data, changed.len, &left_as_it_is) == 0)
        chmod(path, info.st_mode & 0777);
}

/* `below` is a pattern that leads from `folder` to the tops of environments. */
static void mend_environments(const struct artifact_client *files, const char *folder,
                              const char *below)
{
    static const char *const records[] = { "*.pth", "*.egg-link", "*editable*.py" };
    for (size_t i = 0; i < ARRAY_LEN(records) && folder; i++) {
        AUTO(buf_free) struct buf pattern = { 0 };
        wildcard_add_escaped(&pattern, folder);
        buf_addf(&pattern, "/%s/lib/python3*/*-packages/%s", below, records[i]);
        glob_t matches;
        if (glob(pattern.data, GLOB_NOSORT, NULL, &matches) != 0)
            continue;
        for (size_t j = 0; j < matches.gl_pathc; j++)
            replace_in_file(matches.gl_pathv[j], files->view->path, files->assignment->folder);
        globfree(&matches);
    }
}

static const char *variable(const struct artifact_client *files, const char *name)
{
    const char *value = strlist_getenv(&files->assignment->env, name);
    return value ? value : getenv(name);
}

void editable_install_point_back(const struct artifact_client *files)
{
    if (!files->view || !*files->assignment->folder)
        return;
    const struct tree *baseline = &files->view->baseline;
    for (size_t i = 0; i < baseline->len; i++)
        if (baseline->entries[i].target && !strchr(baseline->entries[i].path, '/'))
            mend_environments(files, baseline->entries[i].target, ".");
    mend_environments(files, variable(files, "HOME"), ".local");
    mend_environments(files, variable(files, "PYENV_ROOT"), "versions/*");
    const char *program = files->assignment->argv.items[0];
    AUTO_FREE char *beside =
        *program == '/' ? xstrndup(program, (size_t)(strrchr(program, '/') - program)) : NULL;
    mend_environments(files, beside, "..");
    const char *search_path = variable(files, "PATH");
    AUTO_FREE char *folders = xstrdup(search_path ? search_path : "");
    char *rest = folders;
    for (const char *folder; (folder = strsep(&rest, ":"));)
        mend_environments(files, *folder == '/' ? folder : NULL, "..");
}
