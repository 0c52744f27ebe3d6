/* Task numbers as people type them, such as "3", "#3", "3,5" and "3-7", and as they read them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/buf.h"
#include "base/error.h"

#define TASK_LIST_MAX 10000

/* The numbers in the order in which they were added, each once. A zeroed list is empty. */
struct task_list {
    int64_t *ids;
    size_t len;
};

bool task_list_has(const struct task_list *list, int64_t id);

/* Does nothing if the list already has the number. */
void task_list_add(struct task_list *list, int64_t id);

/* True if the word is meant as task numbers, though perhaps with a mistake. */
bool task_list_is_word(const char *word);

/* Adds the numbers in one word of a command line. They may include 0, which is `prepare`. Fails
 * with ERR_INVALID, also if the list would grow beyond TASK_LIST_MAX. */
MUST_CHECK int task_list_parse(struct task_list *list, const char *word, struct error *err);

/* Adds words such as "task 3" or "tasks 3-7, 9". The list must not be empty. */
void task_list_describe(const struct task_list *list, struct buf *out);

/* Adds one word that task_list_parse() reads back, such as "3-7,9". */
void task_list_add_word(const struct task_list *list, struct buf *out);

void task_list_free(struct task_list *list);
DEFINE_AUTO_STRUCT(struct task_list, task_list_free)
