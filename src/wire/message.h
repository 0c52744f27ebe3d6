/* The messages between the CLI, the coordinator and the agent. A frame is four bytes of length, a
 * byte of type, and the fields. Text fields are "" where they do not apply.
 *
 * Any change to a message or to an enum in one takes a new WIRE_VERSION, except for a new last
 * value or new last fields that are never sent to an earlier release. */
#pragma once

#include "base/error.h"
#include "base/file_tree.h"
#include "model/attempt_input_folders.h"
#include "model/folder.h"
#include "model/ids.h"
#include "model/outcome.h"
#include "model/usage.h"
#include "model/worker_host.h"
#include "wire/binary_codec.h"
#include "wire/exec_messages.h"

#define WIRE_VERSION 1
#define WIRE_HEADER_BYTES 4
#define WIRE_MAX_FRAME_BYTES (8 * MIB)
#define WIRE_MAX_HELD 4096
#define WIRE_HEARTBEAT_MS 5000

/* An agent's first message on each connection. */
struct hello {
    int64_t worker;
    struct attempt_id *held; /* every attempt whose ending has not been acknowledged */
    size_t held_len;
    const char *token;       /* see agent_token.h */
    const char *handle;      /* its pod's name, where a Deployment made it and so `worker` is 0 */
    struct worker_host host; /* a frame leaves it out if its `cores` is 0 */
};

/* How to run a service's replica. It commits no checkpoint and delivers no output. */
struct serving {
    int64_t port;           /* 0 unless the task is a replica */
    const char *ready_path; /* an HTTP path to GET; "" if accepting connections is enough */

    /* When the replica is to end, SIGTERM first waits `settle_ms`, during which new connections may
     * still reach it. It then waits until the replica has no connections, for `drain_ms` at most.
     */
    int64_t settle_ms;
    int64_t drain_ms;
};

/* What the agent sends in STREAM_METRIC_FILE, besides the log of the Python modules. */
enum metric_reading {
    METRIC_READ_TEXT,  /* `metric_file` as it is */
    METRIC_READ_ROWS,  /* the rows of `metric_file` */
    METRIC_READ_FOUND, /* the rows of the files found in the attempt's own folders */
};

/* All that an agent needs in order to run one attempt. */
struct assignment {
    struct attempt_id id;
    struct strlist argv; /* empty if there are only items to list */
    struct strlist env;  /* set over the agent's own */
    const char *folder;  /* to run in, unless there is a `snapshot`; it may be relative */
    int64_t snapshot;    /* the revision of the code to fetch and run in; 0 for none */
    bool isolate;        /* run in a private copy of the snapshot */
    const char *install; /* a script to run in the snapshot, once for each work folder */
    struct attempt_inputs inputs;
    const char *checkpoint_complete;
    struct strlist outputs;
    const char *metric_file;
    const char *params_text;
    int64_t timeout_ms; /* 0 for none */

    const char *items_text;
    const char *list_path; /* where to list items from once the command has succeeded */
    bool list_is_glob;     /* or else a file of lines */

    /* The checkpoint is for the next item of a chain. It is committed whole, without the output and
     * working files, and only if the command succeeds. */
    bool is_chain_item;

    struct serving serving;
    int64_t sample_ms; /* how often the agent is to send its usage from now on; 0 for never */
    bool sample_gpus;

    struct strlist modules; /* names and texts in turn, for an agent that has none built in */

    /* The fields from here on are optional: a frame leaves out those at its end that are empty. */

    int64_t rank;     /* in a gang, only rank 0 uploads files */
    int64_t rank_dir; /* see agent_paths.h */

    /* These apply with `isolate`. Locally, `folder` is then the folder that the snapshot was taken
     * of. */
    const char *private_dir_prefix; /* of the names of the run's private copies */
    struct strlist linked;          /* as in the submission */
    bool is_trial; /* it has parameters, so it must not go on from an earlier run's files */

    const char *config_path; /* for `config_text`; absolute, or from the working folder */
    const char *config_text;

    enum metric_reading metric_reading;
    const char *metric_name; /* to look for, with METRIC_READ_FOUND */
};

static inline bool assignment_is_prepare(const struct assignment *assignment)
{
    return assignment->id.task == PREPARE_TASK;
}

/* Ends an attempt with SIGTERM now and SIGKILL after the grace period, which a repeat can only
 * shorten. A replica drains first, unless the grace period is 0. */
struct cancellation {
    struct attempt_id id;
    int64_t grace_ms;
    bool keep_output; /* it is being pruned, so its output is delivered however it exits */
    bool awaits_save; /* it is being paused, so SIGTERM waits for a save in progress */
};

/* Replaces the `timeout_ms` of an attempt's assignment. It still counts from the attempt's start.
 */
struct time_limit {
    struct attempt_id id;
    int64_t timeout_ms;
};

/* Whether a replica is ready. It is sent at each change, and again after each hello. */
struct readiness {
    struct attempt_id id;
    int64_t port;
    bool ready;
    const char *why; /* why it is not ready, as in "GET /healthz gave 503" */
};

/* A worker's use of resources, which its agent sends every `sample_ms`. */
struct usage_sample {
    struct usage usage;
    const char *gpu_error; /* why a GPU's reading is unknown, as in "nvidia-smi hangs" */
    bool had_clients;      /* a watched replica has had a connection since the last sample */
};

/* The CPU time that an attempt's command has used since the last sample. It comes with each sample
 * while the command runs. */
struct activity {
    struct attempt_id id;
    int64_t cpu_ms;
    int64_t interval_ms;
};

/* A piece of what an attempt has written to one of its streams. */
struct output {
    struct attempt_id id;
    enum stream stream;
    int64_t offset; /* within that stream, so that repeats and gaps show */
    struct bytes data;
    int64_t written_ms; /* on the worker's wall clock */
};

/* The secrets that an attempt has printed, as in secret_mask.h. They come before the output that
 * holds them, and again after each hello. The list only grows at its end, and is never stored. */
struct masks {
    struct attempt_id id;
    struct strlist list;
};

/* Announces a checkpoint commit. A runner sends it once it has listed the files, and its agent
 * passes it on after all the output that was printed until then. */
struct commit_notice {
    struct attempt_id id;
    int64_t commit;
    bool working_only; /* the checkpoint folder is empty */
    bool at_exit;
    bool same_save;    /* the save is unchanged since the last commit or the restore */
    bool answers_stop; /* the task has saved since it was told to end */

    /* When the attempt last saved unprompted, and when it first made such a save since its last
     * notice. They are on the worker's wall clock, or 0 if there was none. See
     * agent/checkpoint/save_times.h for these four. */
    int64_t saved_ms;
    int64_t first_saved_ms;
    int64_t unwatched_ms;
    int64_t save_name;

    enum appended read_appended; /* as in an ending */
    bool has_new_save;           /* a file that decides on a save, and is no log, has changed */
};

/* Acknowledges what is on the coordinator's disk, so that the agent may forget it. */
struct ack {
    struct attempt_id id;
    int64_t offsets[STREAM_COUNT];
    bool ended;
};

/* Opens a connection that moves one folder; see folder_transfer.h. */
struct transfer {
    bool upload;
    struct folder_id folder;
    int64_t worker; /* with `attempt`, who uploads; 0 for the CLI */
    int64_t attempt;
    /* For an upload, a checkpoint whose files it may reuse. For a download, how many of the first
     * entries to skip. 0 for none. */
    int64_t base;
    const char *token; /* from an agent, as in its hello */
    bool names_only;   /* of a download: entries come without their data */
    bool more; /* another download follows on this connection; after an upload, any transfer may */
    bool announced; /* a commit_notice tells of this upload, and may yet be on its way */
    /* of an output; the answer repeats it if the earlier lines are to be dropped */
    enum appended appended;
    /* Of a download: NULL or "" for all, or a pattern for the names of the entries to send. With
     * one, the CLI also gets the parts of the folder that otherwise only an agent gets. */
    const char *names;
};

/* One file, folder or link in a transfer. A file's contents follow as DATA messages. */
struct entry_header {
    const char *path;
    const char *target;
    enum tree_kind kind;
    int64_t mode;
    int64_t size;
    int64_t modified_ns;
    bool in_base; /* no data follows: the base has this file, at `target` unless that is "" */
};

/* The result of a step: success, or an error. */
struct reply {
    bool ok;
    enum error_kind kind;
    const char *message;
};

/* A control call or its answer: a JSON object, and bytes that need not be text. */
struct call {
    const char *json;
    struct bytes attachment;
};

enum volume_op_kind {
    VOLUME_OP_LIST,
    VOLUME_OP_GET,
    VOLUME_OP_PUT,
    VOLUME_OP_REMOVE,
};
#define VOLUME_OP_KIND_COUNT (VOLUME_OP_REMOVE + 1)

/* What the CLI asks of a volume helper; see volume_helper.h. */
struct volume_op {
    enum volume_op_kind kind;
    const char *path; /* from the top of the volume */
};

enum message_type {
    MESSAGE_HELLO, /* agent to coordinator */
    MESSAGE_OUTPUT,
    MESSAGE_ENDING,
    MESSAGE_LEAVING,   /* the agent takes no more work */
    MESSAGE_HEARTBEAT, /* which the coordinator echoes */
    MESSAGE_ASSIGN,    /* coordinator to agent */
    MESSAGE_CANCEL,
    MESSAGE_ACK,
    MESSAGE_RETIRE,   /* kill what runs, and exit */
    MESSAGE_TRANSFER, /* either way, in a transfer */
    MESSAGE_ENTRY,
    MESSAGE_DATA,
    MESSAGE_REPLY,
    MESSAGE_CALL,  /* between the CLI and the coordinator; a failure is a REPLY */
    MESSAGE_DELAY, /* agent to coordinator: what keeps a task from starting, or "" once it can */
    MESSAGE_VOLUME_OP,
    MESSAGE_SAMPLE, /* agent to coordinator */
    MESSAGE_READINESS,
    MESSAGE_COMMIT,
    MESSAGE_MASKS,
    MESSAGE_NOTICE,       /* agent to coordinator: text for the user, which a run shows only once */
    MESSAGE_TIME_LIMIT,   /* coordinator to agent */
    MESSAGE_ACTIVITY,     /* agent to coordinator */
    MESSAGE_EXEC_SESSION, /* see exec_messages.h */
    MESSAGE_EXEC_COMMAND,
    MESSAGE_EXEC_EVENT,
};
#define MESSAGE_TYPE_COUNT (MESSAGE_EXEC_EVENT + 1)

struct message {
    enum message_type type;
    union {
        struct assignment assign;
        struct hello hello;
        struct output output;
        struct ending ending;
        struct cancellation cancel;
        struct ack ack;
        struct transfer transfer;
        struct entry_header entry;
        struct bytes data;
        struct reply reply;
        struct call call;
        const char *delay;
        struct volume_op volume_op;
        struct usage_sample sample;
        struct readiness readiness;
        struct commit_notice commit;
        struct masks masks;
        const char *notice;
        struct activity activity;
        struct exec_session exec_session;
        struct exec_command exec_command;
        struct exec_event exec_event;
        struct time_limit time_limit;
    };
};

/* Appends one frame. */
void message_encode(const struct message *message, struct buf *out);

/* Reads a frame's whole size from its first WIRE_HEADER_BYTES. ERR_INVALID if that is too large. */
MUST_CHECK int message_frame_size(const char *header, size_t *size, struct error *err);

/* Decodes one whole frame, into which the message points. Free the message whatever the result.
 * ERR_CONFLICT if the frame is of another WIRE_VERSION, and ERR_INVALID if it is malformed. */
MUST_CHECK int message_decode(struct bytes frame, struct message *message, struct error *err);

/* The message must have been decoded, or be zeroed. */
void message_free(struct message *message);
DEFINE_AUTO_STRUCT(struct message, message_free)

/* Returns a reply of success for NULL, or else one that points into `failure`. */
struct message message_reply(const struct error *failure);
