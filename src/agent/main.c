#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "agent/agent.h"
#include "agent/container_env_memory.h"
#include "agent/coordinator_binary_receiver.h"
#include "agent/gpu/driver_paths.h"
#include "agent/gpu/gpu_check.h"
#include "agent/install_script.h"
#include "agent/rerun/rerun.h"
#include "agent/usage/oom.h"
#include "base/number.h"
#include "base/socket.h"
#include "base/spawn.h"
#include "base/text.h"
#include "wire/agent_token.h"
#include "wire/container_contract.h"
#include "wire/rerun_request.h"
#include "wire/tls_client.h"
#include "wire/volume_helper.h"

/* The local backend starts the agent from this descriptor. Tasks inherit any that follow it. */
#define AGENT_IMAGE_FD SPAWN_FIRST_FD

static int usage_error(struct error *err)
{
    return error_set(
        err, ERR_INVALID,
        "usage: drover-agent local|container ADDRESS WORK_DIR WORKER OFFLINE_TIMEOUT_MS\n"
        "       drover-agent boot ADDRESS PROGRAM_DIR ARGUMENT...\n"
        "       drover-agent porter ADDRESS VOLUME_DIR\n"
        "       drover-agent exec COMMAND...\n"
        "       drover-agent rerun FD\n"
        "       drover-agent probe");
}

/* Returns a copy of the variable, and erases it so that a task can neither inherit it nor read
 * it in /proc. */
static char *take_variable(const char *name)
{
    char *value = getenv(name);
    char *copy = xstrdup(value ? value : "");
    unsetenv(name);
    if (value)
        explicit_bzero(value, strlen(value));
    return copy;
}

static int run_worker(char **argv, struct error *err)
{
    AUTO_FREE char *token = take_variable(AGENT_TOKEN_VARIABLE);
    AUTO_FREE char *handle = take_variable(AGENT_HANDLE_VARIABLE);
    AUTO_FREE char *public_key = take_variable(TLS_PUBLIC_KEY_VARIABLE);
    AUTO_FREE char *ready_port = take_variable(AGENT_READY_PORT_VARIABLE);
    AUTO(tls_client_free) struct tls_client *tls = NULL;
    if (!socket_is_unix(argv[2]) && tls_client_new(public_key, &tls, err) < 0)
        return error_wrap(err, TLS_PUBLIC_KEY_VARIABLE);
    AUTO(oom_tracker_free) struct oom_tracker *oom = oom_tracker_new();
    AUTO_FREE char *start_dir = getcwd(NULL, 0);
    struct agent_config config = { argv[2],
                                   argv[3],
                                   token,
                                   handle,
                                   .in_container = text_equal(argv[1], "container"),
                                   .oom = oom,
                                   .start_dir = start_dir ? start_dir : "/",
                                   .tls = tls };
    if (!number_parse_int(argv[4], &config.worker) ||
        !number_parse_int(argv[5], &config.offline_timeout_ms) ||
        (*ready_port && !number_parse_int(ready_port, &config.ready_port)))
        return usage_error(err);
    if (config.in_container)
        install_script_reset(config.work_dir);
    else
        close(AGENT_IMAGE_FD);
    if ((config.in_container && container_prepare_env(config.work_dir, err) < 0) ||
        agent_run(&config, err) < 0)
        return error_wrap(err, "worker %s", *handle ? handle : argv[4]);
    return 0;
}

/* For a replica that has no coordinator. */
static int exec_with_driver(char **command, struct error *err)
{
    AUTO(strlist_free) struct strlist paths = { 0 };
    driver_paths_add(DRIVER_MOUNT, &(struct strlist){ 0 }, &paths);
    for (size_t i = 0; i < paths.len; i++)
        putenv(paths.items[i]);
    execvp(command[0], command);
    return error_errno(err, errno, "start %s", command[0]);
}

static int dispatch(int argc, char **argv, struct error *err)
{
    if (argc >= 3 && text_equal(argv[1], "exec"))
        return exec_with_driver(argv + 2, err);
    if (argc >= 4 && text_equal(argv[1], "boot"))
        return coordinator_boot_run(argv[2], argv[3], argv + 4, err);
    if (argc == 4 && text_equal(argv[1], "porter"))
        return volume_helper_run(argv[2], argv[3], err);
    return argc == 6 ? run_worker(argv, err) : usage_error(err);
}

static int check_gpu(struct error *err)
{
    AUTO_FREE char *resource = take_variable(AGENT_GPU_VARIABLE);
    AUTO_FREE char *library_path = take_variable(AGENT_LIBRARY_PATH_VARIABLE);
    return *resource ? gpu_check("", resource, library_path, err) : 0;
}

/* The user sees its errors as those of the CLI, which it has replaced. */
static int rerun(const char *fd)
{
    struct error err;
    int64_t number;
    int status = number_parse_int(fd, &number) ? rerun_run((int)number, &err) : usage_error(&err);
    if (status >= 0)
        return status;
    AUTO(buf_free) struct buf message = { 0 };
    text_add_printable(&message, err.message, strlen(err.message));
    fprintf(stderr, "drover: %s\n", buf_str(&message));
    return 1;
}

int main(int argc, char **argv)
{
    /* A probe shows only that the container can start a program. It skips the GPU, since a task
     * keeps the devices that it has open even if the container loses its access to them. */
    if (argc == 2 && text_equal(argv[1], "probe"))
        return 0;
    prctl(PR_SET_NAME, AGENT_PROCESS_NAME);
    if (argc == 3 && text_equal(argv[1], RERUN_MODE))
        return rerun(argv[2]);
    struct error err;
    bool lacks_gpu = check_gpu(&err) < 0;
    if (!lacks_gpu && dispatch(argc, argv, &err) == 0)
        return 0;
    fprintf(stderr, AGENT_ERROR_PREFIX "%s\n", err.message);
    return lacks_gpu ? AGENT_EXIT_NO_GPU : 1;
}
