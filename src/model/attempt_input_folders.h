/* An attempt's inputs: the stored folders that its worker fetches before the command starts, and
 * where each one goes. The code is not among them, since it belongs to the revision. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "model/folder.h"

enum input_place {
    /* The task's own ${checkpoint_dir}. It is fetched for each attempt, and the command may change
     * it. The folder is a checkpoint, of this task or of another. */
    INPUT_CHECKPOINT_DIR,

    /* ${prepared_dir}. It is fetched once, and shared by all the tasks that use a work folder. The
     * folder is an output of PREPARE_TASK. */
    INPUT_PREPARED_DIR,

    /* ${best.output_dir}. It is fetched for each attempt of FINISH_TASK, which may change its copy.
     * The folder is the winner's output. */
    INPUT_BEST_DIR,
};
#define INPUT_PLACE_COUNT (INPUT_BEST_DIR + 1)

struct attempt_input {
    struct folder_id folder;
    enum input_place place;
};

/* A zeroed list is empty. It has at most one input for each place, and owns no memory. */
struct attempt_inputs {
    struct attempt_input items[INPUT_PLACE_COUNT];
    size_t len;
};

/* Adds an input for a place that has none yet. Does nothing if the folder's number is 0. */
void inputs_add(struct attempt_inputs *inputs, enum input_place place, struct folder_id folder);

/* Returns the folder that goes to a place. Its task and number are 0 if none does. */
struct folder_id inputs_folder(const struct attempt_inputs *inputs, enum input_place place);

static inline bool inputs_has(const struct attempt_inputs *inputs, enum input_place place)
{
    return inputs_folder(inputs, place).number != 0;
}
