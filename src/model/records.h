/* The records that a run stores. Enum values are stored too, so add new ones and never renumber.
 * Times are milliseconds since the Unix epoch, and an unknown real is NaN. A record owns its
 * strings and buffers, and its free function leaves it zeroed. store/tables.c maps fields to
 * columns. */
#pragma once

#include "model/run_record.h"
#include "model/task_record.h"

enum worker_state {
    WORKER_STARTING = 0,
    WORKER_ACTIVE = 1,
    WORKER_DRAINING = 2, /* it takes no more tasks */
    WORKER_RETIRED = 3,  /* it was told to exit */
    WORKER_LOST = 4,     /* it is being killed, and its messages are ignored */
};
#define WORKER_STATE_COUNT (WORKER_LOST + 1)

struct worker_record {
    int64_t id;
    enum worker_state state;
    bool for_prepare; /* it runs only PREPARE_TASK, and holds no GPU */
    bool for_finish;  /* it runs only FINISH_TASK, with the resources of `finish` */
    int64_t slots;
    int64_t revision; /* the revision under which it was created */
    int64_t gpus;
    int64_t memory_bytes; /* for all its slots together; 0 if the file sets none */
    int64_t port; /* its replica's while that is ready, or the rendezvous port of its gang */
    char *handle; /* the backend's name for it, such as a pod's */
};

/* What is to be done in Redis with an item that the run has taken. */
enum item_disposition {
    DISPOSITION_OPEN = 0,     /* nothing yet, since its tasks have not all ended */
    DISPOSITION_DONE = 1,     /* drop it */
    DISPOSITION_DEAD = 2,     /* a task of it failed, so move it to the dead-letter list */
    DISPOSITION_REFUSED = 3,  /* it is not a valid item, so move it to the dead-letter list */
    DISPOSITION_RETURNED = 4, /* it is unfinished, so put it back on the list */
    DISPOSITION_REVIVED = 5,  /* it was dead but has since succeeded, so take it off that list */
};

/* An entry that was taken from Redis. */
struct item_record {
    int64_t serial;    /* counts from 1, in the order of taking */
    int64_t number;    /* as its tasks know it; 0 if it was refused, or returned without a task */
    char *text;        /* NULL if it was refused */
    int64_t open;      /* at how many points of the grid it has yet to end */
    int64_t failed;    /* at how many points of the grid it has failed or was cancelled by hand */
    int64_t cancelled; /* at how many of those it was cancelled */
    enum item_disposition disposition;
    bool is_applied; /* Redis has carried out the disposition */
};

/* The end of an attempt, or with NO_TASK a notice about the run. */
struct event_record {
    int64_t id; /* counts from 1, in order */
    int64_t at_ms;
    int64_t task;
    int64_t attempt;
    int64_t worker;
    int64_t revision;
    int64_t started_ms;
    enum task_state state; /* the task's state afterwards */
    char *text;

    /* Numbers of workers. Both are 0 unless the event is a decision of `autoscale`. */
    int64_t scaled_from;
    int64_t scaled_to;
};

/* A piece of what an attempt printed. Positions count stdout and stderr together. */
struct log_record {
    int64_t task;
    int64_t attempt;
    int64_t position;
    enum stream stream;
    struct buf data;
};

/* A piece of a task's journal. */
struct journal_record {
    int64_t task;
    int64_t position;
    struct buf data;
};

/* One version of the run's file and code. */
struct revision_record {
    int64_t id;
    int64_t created_ms;
    struct buf submission; /* see wire/submission.h */
    char *images;          /* a JSON array of the digests of the images that ran it, or NULL */
    char *threads; /* a JSON array of its thread variables; NULL until they have been decided */
};

const char *worker_state_name(enum worker_state state);

void worker_record_free(struct worker_record *record);
void item_record_free(struct item_record *record);
void event_record_free(struct event_record *record);
void log_record_free(struct log_record *record);
void revision_record_free(struct revision_record *record);
DEFINE_AUTO_STRUCT(struct revision_record, revision_record_free)
