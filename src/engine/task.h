/* A task in memory: its stored record, and what the engine knows only while the task is loaded. */
#pragma once

#include "engine/resources/stall_rule.h"
#include "metric/series.h"
#include "model/task_record.h"
#include "search/task_source.h"
#include "wire/message.h"

/* One worker's part in an attempt on a gang. See engine/gang/ranks.h. */
struct rank {
    bool is_assigned; /* its agent holds the attempt, or was sent it on this connection */
    bool leaving;
    int64_t cancel_grace_ms;

    int64_t ended_ms; /* 0 while it runs */
    struct ending ending;
    char *detail; /* owned copies of the ending's strings */
    char *commit_failure;

    /* Unused for rank 0, whose output is the task's own. See engine/gang/rank_logs.h. */
    int64_t offsets[STREAM_COUNT];
    struct buf lines[STREAM_COUNT];     /* each stream's unfinished line */
    int64_t line_offsets[STREAM_COUNT]; /* the offset of the message in which that line began */
    struct buf stderr_tail;
    struct strlist masks;
    bool needs_ack;
};

struct task {
    struct task_record row;
    bool dirty; /* `row` has changed since it was saved */

    /* See engine/metrics/report_processing.h. */
    bool is_open;
    struct journal journal; /* once it is open, it holds the bytes of `row.journal` */
    struct series series;   /* the reports that early stopping counts */
    bool has_words;
    struct trial_words words;

    /* The current attempt. */
    struct metric_reader *readers[STREAM_COUNT];
    struct strlist masks; /* for the secrets that it has printed; never stored */
    char *unread;         /* describes the first value of the metric that was no number, or NULL */
    int64_t unacked_bytes;
    int64_t peak_colocated;  /* the most tasks that its worker has run at once */
    bool starts_slowly;      /* under `preload`, its slot may have yet to import the libraries */
    int64_t cancel_grace_ms; /* as last sent on this connection; NEVER_MS if it was not cancelled */
    bool kills_at_once;      /* it is being cancelled by hand, and gets no time to save */
    struct quiet_spells quiet;

    /* For an attempt on a gang. */
    struct rank *ranks; /* NULL otherwise */
    size_t rank_count;
    bool stopped_first;  /* the ranks were told to stop before any had failed */
    int64_t failed_rank; /* the rank whose ending stands for the attempt's */
    int64_t next_acks_ms;
};

/* Moves the record's contents into a new task, which belongs to no engine, and zeroes it. */
struct task *task_new(struct task_record *row);
void task_free(struct task *task);

/* Returns the id of the current or last attempt. */
struct attempt_id task_attempt(const struct task *task);

/* Returns the message that stops the running attempt. */
struct cancellation task_cancellation(const struct task *task, int64_t grace_ms);

bool task_is_finished(const struct task *task);

/* Frees the state of an attempt on a gang. */
void task_drop_ranks(struct task *task);
