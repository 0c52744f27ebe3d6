/* What a runner knows of its attempt, and how it takes in orders, signals and exits. */
#pragma once

#include "agent/checkpoint/partial_save.h"
#include "agent/isolation/pod_snapshot.h"
#include "agent/python_path.h"
#include "agent/runner/runner.h"
#include "agent/runner/subprocess.h"
#include "base/ports.h"
#include "wire/connection.h"

/* What lasts from one attempt to the next. */
struct runner_context {
    const struct agent_config *config;
    const struct runner_fds *fds;
    struct connection orders;
    struct dir_pool spare_checkpoint;
    struct dir_pool spare_output;
    bool must_park; /* they and the view still lie under the last task's names */
    struct python_folders python;
    struct private_dir view;
    char *view_prefix; /* see agent/isolation/private_dir_location.h; NULL until a view is needed */
    bool views_are_on_volume;
    bool links_prepared;
    struct read_watch reads;
    struct ports ports;
};

struct runner {
    struct runner_context *runner_context;
    struct artifact_client files;
    struct pod_snapshot workdir;
    struct subprocess subprocess;
    struct ending ending;
    struct error failure; /* holds the ending's text */

    pid_t group; /* the command's; 0 until it starts */
    bool exited; /* the command itself has, whatever it left behind */
    bool childless;
    bool cut_short;          /* it was killed, so it may have left half a save */
    bool stopping;           /* the outcome is settled, whatever the command does next */
    bool abandoned;          /* nobody wants the files either */
    bool keeps_output;       /* it is delivered even if the command does not succeed */
    int64_t terminate_by_ms; /* while SIGTERM waits for a save to end; otherwise 0 */
    int64_t kill_at_ms;
    int64_t next_check_ms;
    struct at_signal at_signal;
};

/* Sends SIGTERM and settles the outcome, unless that is too late. A repeat can shorten the grace.
 */
void runner_stop(struct runner *runner, enum outcome outcome, int64_t grace_ms);

/* Sends the SIGTERM that a stop has put off, if it is due. */
void runner_terminate(struct runner *runner);

/* Freezes the command, and notes whether it is in the middle of a save. */
void runner_freeze(struct runner *runner);

/* Returns the error's text, which lasts until the next call. */
const char *runner_keep_text(struct runner *runner, const struct error *err);

/* Makes the error the attempt's ending. */
void runner_fail(struct runner *runner, const struct error *err);

bool runner_has_succeeded(const struct runner *runner);

void runner_reap(struct runner *runner);

/* Returns after the first news, or at the deadline. */
void runner_wait(struct runner *runner, int64_t deadline_ms);

/* Waits for the job, unless `*give_up` comes true first. */
MUST_CHECK int runner_run_subprocess(struct runner *runner, subprocess_fn *result,
                                     const bool *give_up, struct error *err);
