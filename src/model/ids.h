/* How tasks, attempts and checkpoints are numbered. The numbers are stored and sent on the wire. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The task that runs `prepare` and lists a queue's items. All others count from FIRST_TASK. */
#define PREPARE_TASK 0
#define FIRST_TASK 1

/* The task that runs `finish`. It is below all others, so no listing of tasks includes it. */
#define FINISH_TASK (-2)

/* Stands for the run as a whole where a task's id is expected. */
#define NO_TASK (-1)

struct task_label {
    char text[32];
};

/* Returns what a message calls a task: "task 7", or "finish". */
struct task_label task_label(int64_t task);

/* Returns what the command line and the pulled folders call it: "7", or "finish". */
struct task_label task_word(int64_t task);

/* One execution of a task. A task's attempts are numbered from 1. */
struct attempt_id {
    int64_t task;
    int64_t number;
};

bool attempt_id_equal(struct attempt_id a, struct attempt_id b);

/* Returns the id of the `count`th checkpoint that an attempt commits. Within a task, later
 * checkpoints have greater ids. */
int64_t checkpoint_id(int64_t attempt, int64_t count);

/* Returns the number of the attempt that committed a checkpoint. */
int64_t checkpoint_attempt(int64_t id);
