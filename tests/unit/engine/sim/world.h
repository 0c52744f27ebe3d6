/* A simulated run: the real engine and store, with simulated agents, folders and faults. All of it
 * follows from one seed. */
#pragma once

#include "../fixture.h"

#include "search/model/rng.h"

#define TICK_MS 500
#define MAX_TASKS 16
#define NO_RANK (-1)
#define MAX_EPOCHS 18
#define MAX_FINISH_ATTEMPTS 256

/* An array that has something for each task has FINISH_TASK's last. */
#define TASK_SLOTS (MAX_TASKS + 2)

static inline int64_t slot_of(int64_t task)
{
    return task == FINISH_TASK ? TASK_SLOTS - 1 : task;
}

/* What a task's command does on a healthy worker. */
enum script {
    SCRIPT_SUCCEEDS,
    SCRIPT_CHECKPOINTS,    /* after each report, and when it is stopped */
    SCRIPT_SAVES_FIRST,    /* and then reports, as its `habits` say */
    SCRIPT_REPORTS_AT_END, /* and saves after each epoch */
    SCRIPT_RESUMES_ITSELF, /* from its working folder */
    SCRIPT_STARTS_OVER,    /* though it writes there too */
    SCRIPT_IS_FLAKY,
    SCRIPT_FAILS,
    SCRIPT_DIVERGES,
    SCRIPT_SAVES_SELDOM,
    SCRIPT_IGNORES_ITS_CHECKPOINT,
    SCRIPT_CANNOT_LOAD, /* it crashes if it is given its checkpoint */
};

/* The variants of SCRIPT_SAVES_FIRST. */
struct habits {
    bool saves_in_working_folder;
    bool reports_at_once; /* before the runner notices the save */
    bool saves_last_epoch;
    bool saves_when_stopped;
};

/* When a command's output reached this length. */
struct print_time {
    size_t end;
    int64_t at_ms;
};

/* One execution of a command, against which the store is checked. An attempt's number can be given
 * out twice if the power fails, but a serial never is. */
struct command {
    int64_t serial; /* its last report and its folders carry this */
    int64_t worker;
    int64_t rank;         /* NO_RANK if it never began, or its worker's id has gone to another */
    struct ending ending; /* its id is set from the start */
    bool was_restored;
    int64_t epoch;
    bool has_pending_report; /* for `epoch` */
    int64_t saved_ms;
    int64_t first_saved_ms;
    bool has_new_save; /* since its last commit began */
    int64_t commits;
    bool exited; /* its files may still be on their way */
    bool ended;
    bool stopping;
    bool owes_output;    /* it was cancelled, in a run that may pause or prune it */
    bool has_peer_error; /* it crashed because another rank had gone */
    bool orphaned;       /* a coordinator has died since it began */
    bool uploading;
    struct folder_id upload;

    struct buf printed;
    struct print_time print_times[MAX_EPOCHS];
    size_t print_count;
    size_t sent; /* of `printed`, on this connection */
    size_t released;
    struct commit_notice notice;
    size_t notice_at; /* in `printed` */
    bool notice_sent;
    bool ending_sent;
};

/* A worker's process. */
struct agent {
    int64_t worker;
    int64_t slots;
    bool bad;    /* every command fails on it */
    bool placed; /* it has been scheduled onto a node */
    bool for_prepare;
    int64_t refusals; /* by a quota, which is asked again at `retry_at_ms` */
    int64_t retry_at_ms;
    bool dead;
    bool leaving;
    int64_t starts_ms;
    int64_t silent_until_ms;
    int64_t dies_ms;
    int64_t heartbeat_ms;
    struct command **held;
    size_t held_count;

    bool connected;
    bool is_accepted;          /* the coordinator has taken its hello */
    struct buf to_coordinator; /* frames in transit */
    struct buf from_coordinator;
    struct buf delivered; /* the frames that this coordinator has received from it */
};

struct folder {
    struct folder_id id;
    int64_t serial;
    int64_t epoch;
};

enum upload_state {
    UPLOAD_MOVING,
    UPLOAD_SYNCING,
    UPLOAD_KEPT,
    UPLOAD_REFUSED,
};

struct upload {
    const struct command *command;
    int64_t epoch;
    struct transfer request;
    enum upload_state state;
};

/* The last command that a task was given. */
struct wish {
    enum steering steering;
    int64_t attempts; /* that it had begun by then */
};

struct world {
    struct rng rng;
    struct fixture *fixture;
    int64_t tasks;
    enum script scripts[TASK_SLOTS];
    struct habits habits[TASK_SLOTS];
    int64_t epochs;
    double scores[TASK_SLOTS][MAX_EPOCHS]; /* negative; the last epoch's is the serial instead */
    bool prints_epoch;
    int64_t first_epoch;          /* as it is printed */
    int64_t nodes;                /* or 0 */
    int64_t capacity;             /* how many workers can run at once */
    enum room shortage;           /* what the platform says of a worker beyond that */
    int64_t bad_worker;           /* or 0 */
    int64_t worker_out_of_memory; /* the last that this coordinator lost to that, or 0 */
    int64_t ticks_per_epoch;
    bool lacks_image; /* no worker can start */
    int64_t faults_end_ms;
    int64_t fault_odds; /* until then, one tick in this many has a fault */
    struct buf history;

    bool steers;
    struct wish wishes[TASK_SLOTS];
    int64_t commands_obeyed;
    int64_t trials_to_add;
    int64_t trials_added;

    struct agent **agents; /* including dead ones */
    size_t agent_count;
    struct command **commands; /* by serial */
    size_t command_count;
    struct folder *folders;
    size_t folder_count;
    struct upload *uploads;
    size_t upload_count;

    struct gpu_quota quota; /* what the platform has to show the coordinator next */
    int64_t worker_gpus;    /* or 0 if the run draws on no quota */

    bool down; /* there is no coordinator */
    bool has_events;
    int64_t wake_ms;
    int64_t crashes;
    int64_t resumed_to_the_end; /* how many tasks that were paused have succeeded */
    /* For each attempt of `finish`, its winner, with the attempt whose output that had. */
    struct attempt_id finish_winners[MAX_FINISH_ATTEMPTS];
    int64_t finish_reruns; /* how often it ran again after a success */
    struct action_list unsynced;
    struct store *disk; /* while the disk stalls, all that will outlast the power */
};

struct world_kind {
    bool in_gangs;
    bool pauses; /* it has `early_terminate: auto` */
    bool repeats;
    bool finishes; /* it has `finish` */
    bool steers;   /* its user cancels, pauses, resumes and retries single tasks */
    bool adds;     /* its user adds some of its trials */
};

struct world *world_new(int64_t seed, struct world_kind kind);
void world_free(struct world *world);
DEFINE_AUTO(struct world, world_free)

/* Returns a random number from 0 to `count` - 1. */
int64_t world_pick(struct world *world, int64_t count);
bool world_one_in(struct world *world, int64_t odds);

/* True until the faults end, after which the run must finish. */
bool world_has_faults(const struct world *world);

/* Adds a line to the history. */
PRINTF(2) void world_log(struct world *world, const char *format, ...);

/* Returns the worker's process, or NULL if none is alive. */
struct agent *world_agent(const struct world *world, int64_t worker);
