#include "base/spawn.h"

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <unistd.h>

#include "base/alloc.h"

DEFINE_AUTO_STRUCT(posix_spawn_file_actions_t, posix_spawn_file_actions_destroy)
DEFINE_AUTO_STRUCT(posix_spawnattr_t, posix_spawnattr_destroy)

static void redirect(posix_spawn_file_actions_t *actions, int from, int to)
{
    if (from >= 0)
        posix_spawn_file_actions_adddup2(actions, from, to);
    else
        posix_spawn_file_actions_addopen(actions, to, "/dev/null", O_RDWR, 0);
}

/* Copies through unused numbers first, because one descriptor may occupy another's target
 * number. */
static void pass_descriptors(posix_spawn_file_actions_t *actions, const int *fds, int count)
{
    int first_unused = SPAWN_FIRST_FD + count;
    for (int i = 0; i < count; i++)
        first_unused = MAX(first_unused, fds[i] + 1);
    for (int i = 0; i < count; i++)
        posix_spawn_file_actions_adddup2(actions, fds[i], first_unused + i);
    for (int i = 0; i < count; i++)
        posix_spawn_file_actions_adddup2(actions, first_unused + i, SPAWN_FIRST_FD + i);
    posix_spawn_file_actions_addclosefrom_np(actions, SPAWN_FIRST_FD + count);
}

int spawn_start(const struct spawn *spawn, pid_t *pid, struct error *err)
{
    AUTO(posix_spawn_file_actions_destroy) posix_spawn_file_actions_t actions = { 0 };
    posix_spawn_file_actions_init(&actions);
    redirect(&actions, spawn->stdout_fd, STDOUT_FILENO);
    redirect(&actions, spawn->stderr_fd, STDERR_FILENO);
    if (!spawn->keeps_stdin)
        redirect(&actions, spawn->stdin_fd ? spawn->stdin_fd : -1, STDIN_FILENO);
    pass_descriptors(&actions, spawn->pass_fds, (int)spawn->pass_len);

    sigset_t all;
    sigset_t none;
    sigfillset(&all);
    sigemptyset(&none);
    AUTO(posix_spawnattr_destroy) posix_spawnattr_t attributes = { 0 };
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK |
                                              (spawn->keeps_terminal ? 0 : POSIX_SPAWN_SETSID));

    int cause = posix_spawnp(pid, spawn->program, &actions, &attributes, spawn->argv->items,
                             spawn->env ? spawn->env->items : environ);
    return cause == 0 ? 0 : error_errno(err, cause, "start %s", spawn->argv->items[0]);
}
