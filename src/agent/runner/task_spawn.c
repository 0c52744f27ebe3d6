#include "agent/runner/task_spawn.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <unistd.h>

#include "agent/gpu/driver_paths.h"
#include "base/alloc.h"

static const char *remedy_for(int cause, const char *program)
{
    switch (cause) {
    case ENOENT:
        if (!strchr(program, '/'))
            return access(program, F_OK) == 0
                       ? "it is not on the PATH; put ./ or an interpreter such as python3 before it"
                       : "it is not on the PATH";
        return access(program, F_OK) == 0 ? "the interpreter in its #! line does not exist"
                                          : "there is no such file";
    case EACCES:
        return "it is not executable; use chmod +x, or put an interpreter before it";
    case ENOEXEC:
        return "it is not a program; give it a #! line, or put an interpreter before it";
    case E2BIG:
        return "its arguments or variables are too long; one may hold 128 KiB";
    default:
        return strerror(cause);
    }
}

static bool has_variable(const struct strlist *list, const char *entry)
{
    size_t len = strcspn(entry, "=") + 1;
    for (size_t i = 0; i < list->len; i++)
        if (list->items[i][0] == entry[0] && strncmp(list->items[i], entry, len) == 0)
            return true;
    return false;
}

/* The caller frees the array, whose strings are borrowed. */
static char **merge_environment(const struct strlist *changes, const struct strlist *own)
{
    char **env = NULL;
    size_t len = 0;
    for (char **entry = environ; *entry; entry++)
        if (!has_variable(own, *entry) && !has_variable(changes, *entry))
            PUSH(env, len, *entry);
    for (size_t i = 0; i < changes->len; i++)
        if (!has_variable(own, changes->items[i]))
            PUSH(env, len, changes->items[i]);
    for (size_t i = 0; i < own->len; i++)
        PUSH(env, len, own->items[i]);
    PUSH(env, len, NULL);
    return env;
}

static void add_own_variables(const struct assignment *assignment, const char *folder,
                              const struct strlist *variables, struct strlist *own)
{
    strlist_add_all(own, variables);
    if (!strlist_getenv(&assignment->env, "PWD"))
        strlist_addf(own, "PWD=%s", folder);
    driver_paths_add(DRIVER_MOUNT, &assignment->env, own);
}

void task_command_add_environment(const struct assignment *assignment, const char *folder,
                                  const struct strlist *variables, struct strlist *out)
{
    AUTO(strlist_free) struct strlist own = { 0 };
    add_own_variables(assignment, folder, variables, &own);
    AUTO_FREE char **env = merge_environment(&assignment->env, &own);
    for (char **entry = env; *entry; entry++)
        strlist_add(out, *entry);
}

int task_command_start(const struct assignment *assignment, const char *folder,
                       const struct strlist *variables, const int streams[STREAM_COUNT], pid_t *pid,
                       struct error *err)
{
    AUTO(strlist_free) struct strlist own = { 0 };
    add_own_variables(assignment, folder, variables, &own);
    AUTO_FREE char **env = merge_environment(&assignment->env, &own);
    task_streams_reset(streams);
    return task_spawn(assignment->argv.items, env, streams, pid, err);
}

void task_streams_reset(const int streams[STREAM_COUNT])
{
    fcntl(streams[STREAM_STDOUT], F_SETFL, 0);
    fcntl(streams[STREAM_STDERR], F_SETFL, 0);
}

static int spawn(char **argv, char **env, const posix_spawn_file_actions_t *actions, int flags,
                 pid_t *pid, struct error *err)
{
    sigset_t none;
    sigemptyset(&none);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, (short)(POSIX_SPAWN_SETSIGMASK | flags));

    const char *program = argv[0];
    char **own_env = environ;
    environ = env; /* posix_spawnp() searches this process's PATH, so the task's is swapped in. */
    int cause = posix_spawnp(pid, program, actions, &attributes, argv, env);
    environ = own_env;
    posix_spawnattr_destroy(&attributes);
    if (cause != 0)
        return error_set(err, ERR_INVALID, "could not start %s: %s", program,
                         remedy_for(cause, program));
    return 0;
}

int task_spawn(char **argv, char **env, const int streams[STREAM_COUNT], pid_t *pid,
               struct error *err)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, streams[STREAM_STDOUT], STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, streams[STREAM_STDERR], STDERR_FILENO);
    int result = spawn(argv, env, &actions, POSIX_SPAWN_SETPGROUP, pid, err);
    posix_spawn_file_actions_destroy(&actions);
    return result;
}

int task_spawn_on_terminal(char **argv, char **env, pid_t *pid, struct error *err)
{
    return spawn(argv, env, NULL, 0, pid, err);
}
