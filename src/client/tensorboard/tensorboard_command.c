#include "client/tensorboard/tensorboard_command.h"

#include <string.h>
#include <sys/wait.h>

#include "base/fs.h"
#include "base/spawn.h"
#include "base/text.h"
#include "platform/interpreter_record.h"

#define MODULE "tensorboard.main"

static bool has_module(const char *python, const struct strlist *env)
{
    AUTO(strlist_free) struct strlist argv = { 0 };
    strlist_add(&argv, python);
    strlist_add(&argv, "-c");
    strlist_add(&argv, "import importlib.util, sys; "
                       "sys.exit(not importlib.util.find_spec('" MODULE "'))");
    struct spawn spawn = {
        .program = python, .argv = &argv, .env = env, .stdout_fd = -1, .stderr_fd = -1
    };
    pid_t pid;
    int status;
    struct error gone;
    return spawn_start(&spawn, &pid, &gone) == 0 && waitpid(pid, &status, 0) == pid && status == 0;
}

/* The recorded program may be anything, even the training itself. */
static const char *find_python(const struct run_request *run)
{
    const char *path = json_text_at(run->provenance, "interpreter.path");
    bool is_python = path && text_after(basename(path), "python");
    return is_python && !run->spec->capabilities.remote_filesystem ? path : NULL;
}

int tensorboard_command_find(const struct run_request *run, struct tensorboard_command *command,
                             struct error *err)
{
    strlist_add_environ(&command->env);
    char *program = fs_find_program("tensorboard", getenv("PATH"), ".");
    if (program) {
        strlist_push(&command->argv, program);
        return 0;
    }
    const char *python = find_python(run);
    if (python)
        interpreter_restore(json_object_get(run->provenance, "interpreter"), run->spec,
                            &command->env);
    if (!python || !has_module(python, &command->env))
        return error_set(err, ERR_NOT_FOUND,
                         "TensorBoard is not on the PATH%s%s; install it, as with `pip install "
                         "tensorboard`",
                         python ? ", nor among the packages of " : "", python ? python : "");
    strlist_add(&command->argv, python);
    strlist_add(&command->argv, "-m");
    strlist_add(&command->argv, MODULE);
    return 0;
}

/* Before version 2, TensorBoard listened on every address unless it was given one. It refuses
 * --host together with --bind_all, which may be abbreviated. */
void tensorboard_command_add_arguments(struct tensorboard_command *command, const char *dir,
                                       const struct strlist *given)
{
    bool binds_all = false;
    for (size_t i = 0; i < given->len; i++)
        binds_all = binds_all || text_after(given->items[i], "--bind");
    strlist_addf(&command->argv, "--logdir=%s", dir);
    if (!binds_all)
        strlist_add(&command->argv, "--host=127.0.0.1");
    strlist_add_all(&command->argv, given);
}

void tensorboard_command_free(struct tensorboard_command *command)
{
    strlist_free(&command->argv);
    strlist_free(&command->env);
}
