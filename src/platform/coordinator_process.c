#include "platform/coordinator_process.h"

#include <fcntl.h>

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

static int process_host_open(char **args, struct coordinator_host **out, struct error *err)
{
    (void)err;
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
