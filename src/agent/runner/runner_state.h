/* A runner's state, and how it handles messages from the agent, signals, and exits of its
 * children. */
#pragma once

#include "agent/checkpoint/partial_save.h"
#include "agent/exec/exec_sessions.h"
#include "agent/isolation/pod_workdir_snapshot.h"
#include "agent/preload/preloader.h"
#include "agent/python_path.h"
#include "agent/runner/runner.h"
#include "agent/runner/startup_timer.h"
#include "agent/runner/subprocess.h"
#include "base/ports.h"
#include "wire/connection.h"

/* The state that lasts from one attempt to the next. */
struct runner_context {
    const struct agent_config *config;
    const struct runner_fds *fds;
    struct connection agent;
    struct kept_connection *kept_connection;
    struct dir_pool checkpoint_pool;
    struct dir_pool output_pool;
    bool must_park; /* the pooled directories are still at the last task's paths */
    struct python_folders python;
    struct private_dir private_dir;
    /* see agent/isolation/private_dir_location.h; NULL until it is needed */
    char *private_dir_prefix;
    bool private_dirs_on_volume;
    bool links_prepared;
    struct read_watch reads;
    struct ports ports;
    struct startup_timer startup_timer;
    struct preloader preloader;
};

/* The state of the current attempt. */
struct runner {
    struct runner_context *context;
    struct attempt_files files;
    struct pod_snapshot pod_snapshot;
    struct subprocess subprocess;
    struct exec_sessions exec_sessions;
    struct ending ending;
    struct error failure; /* holds the ending's text */

    pid_t group;             /* the command's process group; 0 until it starts */
    bool exited;             /* the command itself has exited, though its children may remain */
    bool childless;          /* but for the preloading process */
    bool was_killed;         /* the command was killed, so it may have left a partial save */
    bool stopping;           /* the outcome is decided, whatever the command does next */
    bool abandoned;          /* the attempt's files are not wanted either */
    bool keeps_output;       /* upload the output even if the command does not succeed */
    bool awaits_save;        /* a save in progress gets some time before SIGTERM */
    int64_t terminate_by_ms; /* the deadline while SIGTERM is delayed for a save; otherwise 0 */
    int64_t timeout_ms;      /* the assignment's, until a message changes it */
    int64_t kill_at_ms;
    int64_t next_check_ms;
    struct at_signal at_signal;
};

/* Sends SIGTERM and sets the outcome, unless the command has exited or is already stopping. A
 * later call can only shorten the grace period. */
void runner_stop(struct runner *runner, enum outcome outcome, int64_t grace_ms);

/* Sends the SIGTERM that runner_stop() delayed, once the save has ended or the deadline has
 * passed. */
void runner_terminate(struct runner *runner);

/* Sends SIGSTOP to the command, and records whether it is in the middle of a save. */
void runner_freeze(struct runner *runner);

/* Returns a copy of the error's message, which is valid until the next call. */
const char *runner_keep_text(struct runner *runner, const struct error *err);

/* Makes the error the attempt's ending. */
void runner_fail(struct runner *runner, const struct error *err);

bool runner_has_succeeded(const struct runner *runner);

void runner_reap(struct runner *runner);

/* Waits for one message or batch of signals and handles it, or returns at the deadline. */
void runner_wait(struct runner *runner, int64_t deadline_ms);

/* Like runner_wait(), but also returns once `fd` is readable, and does not look for children that
 * have exited. Call runner_reap() afterwards. */
void runner_wait_for(struct runner *runner, int fd, int64_t deadline_ms);

/* Runs the function in a subprocess and returns its result. The subprocess is killed if
 * `*give_up` becomes true first. */
MUST_CHECK int runner_run_subprocess(struct runner *runner, subprocess_fn *function,
                                     const bool *give_up, struct error *err);
