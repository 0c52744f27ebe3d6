#include "client/submit/program_check.h"

#include <string.h>
#include <unistd.h>

#include "base/fs.h"
#include "base/path.h"
#include "base/text.h"
#include "client/submit/snapshot_paths.h"
#include "platform/backend.h"
#include "spec/launch/launch.h"
#include "term/run_tool.h"
#include "yaml/node.h"

#define LEVELS_SEARCHED 3

#define NOT_FOUND_STATUS 3
#define FIND_MODULE                                                                                \
    "cd \"$1\" && exec \"$0\" -Bc 'import importlib.util, sys; "                                   \
    "sys.exit(0 if importlib.util.find_spec(sys.argv[1]) else 3)' \"${2%%.*}\""

static bool exists(const char *folder, const char *path)
{
    AUTO_FREE char *whole = path_resolve(folder, path);
    return access(whole, F_OK) == 0;
}

/* The path that the command gives; NULL for a module, or a name that the PATH resolves. */
static const char *given_path(const struct program *program)
{
    if (program->script || program->module)
        return program->script;
    return program->executable && strchr(program->executable, '/') ? program->executable : NULL;
}

/* The program's file as a path from the folder, which the caller frees; NULL if it is not there. */
static char *find_file(const struct program *program, const char *folder)
{
    const char *given = given_path(program);
    if (!program->module)
        return given && exists(folder, given) ? xstrdup(given) : NULL;
    AUTO_FREE char *stem = xstrdup(program->module);
    for (char *dot = stem; (dot = strchr(dot, '.'));)
        *dot = '/';
    AUTO_FREE char *file = xasprintf("%s.py", stem);
    AUTO_FREE char *package = xasprintf("%s/__main__.py", stem);
    return exists(folder, file) ? STEAL(file) : exists(folder, package) ? STEAL(package) : NULL;
}

bool program_check_is_in_folder(const struct program *program, const char *folder)
{
    AUTO_FREE char *path = find_file(program, folder);
    return path && *path != '/' && !text_after(path, "../");
}

/* Names the `run_from` under which the program would be found, if there is one nearby. */
static void add_remedy(struct buf *out, const struct run_request *run_request,
                       const struct program *program)
{
    const char *path = run_request->submission.path;
    AUTO(buf_free) struct buf relative = { 0 };
    for (int level = 0; *path && level <= LEVELS_SEARCHED; level++) {
        const char *from = level == 0 ? "." : buf_str(&relative);
        AUTO_FREE char *folder = xasprintf("%.*s/%s", (int)(strrchr(path, '/') - path), path, from);
        if (program_check_is_in_folder(program, folder)) {
            buf_addf(out, "set `run_from: %s` to run from the folder that has it", from);
            return;
        }
        buf_adds(&relative, level == 0 ? ".." : "/..");
    }
    buf_adds(out, "correct the name, or set `run_from` to the folder that has it");
}

static void warn_of_missing(struct run_request *run_request, const struct program *program)
{
    const char *folder = run_request->submission.folder;
    const char *path = given_path(program);
    AUTO(buf_free) struct buf remedy = { 0 };
    add_remedy(&remedy, run_request, program);
    if (!path)
        node_warn(&run_request->spec->warnings, program->node, "there is no module %s in %s; %s",
                  program->module, folder, remedy.data);
    else if (*path == '/')
        node_warn(&run_request->spec->warnings, program->node, "there is no %s; correct the path",
                  path);
    else
        node_warn(&run_request->spec->warnings, program->node, "there is no %s/%s; %s", folder,
                  path, remedy.data);
}

/* True if the folder has the module's top package, so that no installed one is meant. */
static bool has_own_package(const struct program *program, const char *folder)
{
    AUTO_FREE char *marker =
        xasprintf("%.*s/__init__.py", (int)strcspn(program->module, "."), program->module);
    return exists(folder, marker);
}

static void ignore_line(void *context, const char *line)
{
    (void)context;
    (void)line;
}

/* Asks the run's Python for the top package, which imports none of it. */
static bool is_not_installed(const struct run_request *run_request, const struct program *program,
                             const struct strlist *environment)
{
    const char *python = json_text_at(run_request->provenance, "interpreter.path");
    if (!program->is_python || !python)
        return false;
    AUTO(strlist_free) struct strlist argv = { 0 };
    strlist_add(&argv, "/bin/sh");
    strlist_add(&argv, "-c");
    strlist_add(&argv, FIND_MODULE);
    strlist_add(&argv, python);
    strlist_add(&argv, run_request->submission.folder);
    strlist_add(&argv, program->module);
    int status;
    struct error broken;
    return tool_run(&(struct tool){ &argv, environment, .on_line = ignore_line }, &status,
                    &broken) == 0 &&
           status == NOT_FOUND_STATUS;
}

static void check_on_this_machine(struct run_request *run_request, const struct program *program)
{
    const char *folder = run_request->submission.folder;
    AUTO(strlist_free) struct strlist environment = { 0 };
    AUTO(launch_free) struct launch first = { 0 };
    struct error refused_later;
    strlist_add_environ(&environment);
    if (backend_preview_first_task(run_request->spec, &environment, &first, &refused_later) < 0)
        return;
    for (size_t i = 0; i < first.env.len; i++)
        strlist_putenv(&environment, first.env.items[i]);
    for (size_t i = 1; i < first.argv.len && strchr(first.argv.items[i], '='); i++)
        strlist_putenv(&environment, first.argv.items[i]); /* as `env` takes them */

    const char *name = program->executable;
    const char *search_path = strlist_getenv(&environment, "PATH");
    AUTO_FREE char *file = find_file(program, folder);
    if (name && !strchr(name, '/') && search_path && !fs_has_program(name, search_path, folder))
        node_warn(&run_request->spec->warnings, program->node, "%s is not on the PATH; %s", name,
                  exists(folder, name) ? "put ./ or an interpreter such as python3 before it"
                                       : "install it, or activate its environment");
    else if (!file && (program->module ? has_own_package(program, folder) ||
                                             is_not_installed(run_request, program, &environment)
                                       : given_path(program) != NULL))
        warn_of_missing(run_request, program);
}

/* An absolute path, or a module from outside the folder, is assumed to be in the image. */
static void check_in_snapshot(struct run_request *run_request, const struct program *program)
{
    const char *folder = run_request->submission.folder;
    const char *given = given_path(program);
    AUTO_FREE char *file = find_file(program, folder);
    if (given && *given == '/')
        return;
    if (!file && (given || (program->module && has_own_package(program, folder))))
        warn_of_missing(run_request, program);
    else if (file && !snapshot_paths_contains(&run_request->snapshot, file))
        node_warn(&run_request->spec->warnings, program->node, "%s is not sent to the cluster; %s",
                  file,
                  text_after(file, "../")
                      ? "set `run_from` to a folder that holds it, and give its path from there"
                      : "take it out of .gitignore, or put it after a ! in .droverignore");
}

/* `spec` is the run's, or that of its `finish`. */
static void check_command(struct run_request *run_request, const struct spec *spec)
{
    struct program program = program_detect(spec);
    if (spec->has_prepare || !program.node)
        return;
    if (!spec->capabilities.remote_filesystem)
        check_on_this_machine(run_request, &program);
    else if (spec_needs_snapshot(spec) && !spec->cluster.install)
        check_in_snapshot(run_request, &program);
}

void program_check_warn(struct run_request *run_request)
{
    check_command(run_request, run_request->spec);
    if (!run_request->spec->finish.command)
        return;
    struct spec finish = spec_of_finish(run_request->spec);
    check_command(run_request, &finish);
}
