#include "platform/coordinator_process.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/spawn.h"
#include "store/run_paths.h"

struct coordinator_process {
    struct coordinator_host host;
    char *control_address;
};

static void process_host_free(struct coordinator_host *host)
{
    struct coordinator_process *self = (struct coordinator_process *)host;
    free(self->control_address);
    free(self);
}

static const struct coordinator_host_ops process_host_ops = { .free = process_host_free };

/* The coordinator outlives the command that starts it, so it must not be that command's child. A
 * command would have to reap it, and `drover rerun` ends all its descendants. */
static int detach(struct error *err)
{
    pid_t pid = fork();
    if (pid > 0)
        _exit(0);
    return pid < 0 || setsid() < 0 ? error_errno(err, errno, "start the coordinator") : 0;
}

static int process_host_open(char **args, struct coordinator_host **out, struct error *err)
{
    if (detach(err) < 0)
        return -1;
    fcntl(SPAWN_FIRST_FD, F_SETFD, FD_CLOEXEC);
    struct coordinator_process *self = xmalloc(sizeof(*self));
    self->control_address = run_paths_path(args[0], RUN_PATHS_CONTROL);
    self->host = (struct coordinator_host){ .ops = &process_host_ops,
                                            .mode = &coordinator_process_mode,
                                            .run_dir = args[0],
                                            .control_address = self->control_address,
                                            .client_fd = SPAWN_FIRST_FD };
    *out = &self->host;
    return 0;
}

const struct coordinator_mode coordinator_process_mode = {
    .name = "coordinator",
    .arg_count = 1,
    .open_host = process_host_open,
};
