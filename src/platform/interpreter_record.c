#include "platform/interpreter_record.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <string.h>
#include <unistd.h>

#include "base/fs.h"
#include "base/text.h"
#include "platform/backend.h"
#include "spec/launch/launch.h"

#define SHEBANG_BYTES 256

static const char *const kept_variables[] = {
    "PATH",
    "VIRTUAL_ENV",
    "CONDA_PREFIX",
    "CONDA_DEFAULT_ENV",
    "PYTHONPATH",
    "PYTHONHOME",
    "PYTHONUSERBASE",
    "PYTHONNOUSERSITE",
    "PYENV_VERSION",
    "UV_PROJECT_ENVIRONMENT",
    "LD_LIBRARY_PATH",
    "CUDA_HOME",
    "JAVA_HOME",
    "JULIA_PROJECT",
    "R_LIBS",
    "R_LIBS_USER",
};

struct search {
    const char *folder;
    const char *path; /* the value of PATH */
    json_t *needs;
};

/* The caller frees the result, which is NULL if there is no such program. */
static char *find_program(const struct search *search, const char *name)
{
    char *found = fs_find_program(name, search->path, search->folder);
    if (found && !strchr(name, '/'))
        json_array_append_new(search->needs, json_text(found));
    return found;
}

/* Returns the program in the named program's #! line, as for torchrun, or else the named program
 * itself. */
static char *find_executable(const struct search *search, const char *name)
{
    AUTO_FREE char *program = find_program(search, name);
    AUTO_FD int fd = program ? open(program, O_RDONLY | O_CLOEXEC) : -1;
    char line[SHEBANG_BYTES] = "";
    if (fd < 0 || read(fd, line, sizeof(line) - 1) < 0 || !text_after(line, "#!"))
        return STEAL(program);
    line[strcspn(line, "\r\n")] = '\0';
    char *rest;
    const char *word = strtok_r(line + strlen("#!"), " \t", &rest);
    while (word && (text_equal(strrchr(word, '/'), "/env") || *word == '-' || strchr(word, '=')))
        word = strtok_r(NULL, " \t", &rest);

    /* A shell script that wraps Python, such as pyenv's `python`, identifies it better than the
     * shell does. */
    bool is_shell = word && fnmatch("*sh", word, 0) == 0;
    char *executable = word && !is_shell ? find_program(search, word) : NULL;
    return executable ? executable : STEAL(program);
}

static bool starts_python(const char *word)
{
    static const char *const names[] = { "python",   "python[23]", "python[23].[0-9]*",
                                         "torchrun", "accelerate", "deepspeed" };
    const char *slash = strrchr(word, '/');
    for (size_t i = 0; i < ARRAY_LEN(names); i++)
        if (fnmatch(names[i], slash ? slash + 1 : word, 0) == 0)
            return true;
    return false;
}

/* Where a shell or a wrapper such as `nice` starts Python, that is the one that matters. */
static char *find_python(const struct search *search, const char *text)
{
    static const char separators[] = " \t\n;&|()`'\"";
    AUTO_FREE char *copy = xstrdup(text);
    char *rest;
    for (const char *word = strtok_r(copy, separators, &rest); word;
         word = strtok_r(NULL, separators, &rest)) {
        char *found = starts_python(word) ? find_executable(search, word) : NULL;
        if (found)
            return found;
    }
    return NULL;
}

static char *find_interpreter(const struct search *search, const struct strlist *argv)
{
    for (size_t i = 0; i < argv->len; i++) {
        char *found = find_python(search, argv->items[i]);
        if (found)
            return found;
    }
    return find_executable(search, argv->items[0]);
}

static json_t *record_variables(const struct spec *spec, const struct strlist *environment)
{
    json_t *variables = json_object();
    for (size_t i = 0; i < ARRAY_LEN(kept_variables); i++) {
        const char *value = strlist_getenv(environment, kept_variables[i]);
        if (!strlist_has(&spec->secrets, kept_variables[i]) &&
            (!value || text_is_utf8(value, strlen(value))))
            json_object_set_new(variables, kept_variables[i], json_text(value));
    }
    return variables;
}

json_t *interpreter_find(const struct spec *spec, const char *folder,
                         const struct strlist *environment)
{
    AUTO(launch_free) struct launch first = { 0 };
    struct error reported_later;
    if (backend_preview_first_task(spec, environment, &first, &reported_later) < 0)
        return NULL;
    AUTO_JSON json_t *needs = json_array();
    const char *own_path = strlist_getenv(&first.env, "PATH");
    struct search search = { folder, own_path ? own_path : strlist_getenv(environment, "PATH"),
                             needs };
    AUTO_FREE char *path = find_interpreter(&search, &first.argv);
    if (!path && !strpbrk(first.argv.items[0], "/$"))
        return NULL;

    /* A script may call `python` where the command does not show it. */
    json_t *variables = record_variables(spec, environment);
    static const char *const prefixes[] = { "VIRTUAL_ENV", "CONDA_PREFIX" };
    for (size_t i = 0; i < ARRAY_LEN(prefixes); i++) {
        const char *prefix = json_get_text(variables, prefixes[i]);
        if (prefix && *prefix == '/' && access(prefix, F_OK) == 0)
            json_array_append_new(needs, json_string(prefix));
    }
    return json_pack("{so so sO}", "path", json_text(path), "variables", variables, "needs", needs);
}

void interpreter_restore(const json_t *record, const struct spec *spec, struct strlist *environment)
{
    json_t *variables = json_object_get(record, "variables");
    struct strlist restored = { 0 };
    for (size_t i = 0; i < environment->len; i++) {
        AUTO_FREE char *name = xstrndup(environment->items[i], strcspn(environment->items[i], "="));
        if (!json_object_get(variables, name) || strlist_has(&spec->secrets, name))
            strlist_add(&restored, environment->items[i]);
    }
    const char *name;
    json_t *value;
    json_object_foreach (variables, name, value)
        if (json_is_string(value) && !strlist_has(&spec->secrets, name))
            strlist_addf(&restored, "%s=%s", name, json_string_value(value));
    strlist_free(environment);
    *environment = restored;
}

int interpreter_check(const json_t *record, const char *run, struct error *err)
{
    AUTO(strlist_free) struct strlist needs = { 0 };
    json_get_texts(record, "needs", &needs);
    for (size_t i = 0; i < needs.len; i++)
        if (access(needs.items[i], F_OK) < 0)
            return error_set(err, ERR_INVALID,
                             "%s was started with %s, which is gone; put it back, or activate "
                             "another environment and use `drover resume %s --update`",
                             run, needs.items[i], run);
    return 0;
}

static bool describe_if_different(const char *what, const char *from, const char *to,
                                  interpreter_diff_fn *describe, struct buf *out)
{
    if (text_equal(from ? from : "", to ? to : ""))
        return false;
    if (describe)
        describe(out, what, from, to);
    return true;
}

bool interpreter_differs(const json_t *from, const json_t *to, interpreter_diff_fn *describe,
                         struct buf *out)
{
    const char *paths[] = { json_get_text(from, "path"), json_get_text(to, "path") };
    if (paths[0] && paths[1] &&
        describe_if_different("the interpreter", paths[0], paths[1], describe, out))
        return true;
    bool differs = false;
    const char *name;
    json_t *value;
    json_object_foreach (json_object_get(from, "variables"), name, value) {
        const json_t *other = json_object_get(json_object_get(to, "variables"), name);
        if (other && !text_equal(name, "PATH"))
            differs |= describe_if_different(name, json_string_value(value),
                                             json_string_value(other), describe, out);
    }
    return differs;
}
