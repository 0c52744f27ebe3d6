/* The folders that a coordinator keeps for a run and moves to and from its workers, and the
 * reserved names inside them. The enum values are sent on the wire, and the names are stored. */
#pragma once

#include <stdint.h>

enum folder_kind {
    FOLDER_CHECKPOINT,
    FOLDER_OUTPUT,
    FOLDER_SNAPSHOT, /* the submitted code */
    FOLDER_PROGRAM,  /* the drover binary, for an agent that becomes the coordinator */
    FOLDER_ITEMS,    /* a queue's items, as an attempt of PREPARE_TASK listed them */
    FOLDER_RESULTS,  /* the results for FINISH_TASK, which are made anew for each download */
};
#define FOLDER_KIND_COUNT (FOLDER_RESULTS + 1)

struct folder_id {
    enum folder_kind kind;
    int64_t task;   /* 0 for a snapshot */
    int64_t number; /* a checkpoint's id, an output's attempt, or a snapshot's revision */
};

/* A committed checkpoint has the contents of the task's checkpoint folder at its top. The task's
 * output folder is under COMMIT_OUTPUT_PART, and what it wrote to a private working folder is under
 * COMMIT_WORKING_PART. The output of `prepare` has a COMMIT_WORKING_PART too. */
#define COMMIT_OUTPUT_PART ".drover-output"
#define COMMIT_WORKING_PART ".drover-working"

/* In an output: holds the private folder's files, if one has the same name as a file in the output
 * folder. */
#define OUTPUT_WORKING_FOLDER "working-folder"

/* In an output: holds the folders of earlier attempts, if the last attempt started over and left
 * them untouched. */
#define OUTPUT_SET_ASIDE "interrupted-attempts"

/* The only file in FOLDER_ITEMS. Each item in it ends with a zero byte. */
#define ITEMS_FILE "list"

/* The only file in FOLDER_RESULTS. It holds what `drover results --json` prints. */
#define RESULTS_FILE "results.json"

/* In FOLDER_PROGRAM, beside the shared libraries. */
#define PROGRAM_LOADER "ld.so"
#define PROGRAM_MAIN "drover"
