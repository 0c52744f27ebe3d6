/* Finds the user's TensorBoard, and makes the command that starts it. */
#pragma once

#include "client/submit/run_request.h"

/* A zeroed one is empty. */
struct tensorboard_command {
    struct strlist argv;
    struct strlist env;
};

/* Looks on the PATH, and then among the packages of the Python that the run has recorded. Fails
 * with ERR_NOT_FOUND. The caller frees `command` whatever the result. */
MUST_CHECK int tensorboard_command_find(const struct run_request *run,
                                        struct tensorboard_command *command, struct error *err);

/* Appends the arguments that show `dir` on loopback, and then the user's, which take precedence. */
void tensorboard_command_add_arguments(struct tensorboard_command *command, const char *dir,
                                       const struct strlist *given);

void tensorboard_command_free(struct tensorboard_command *command);
DEFINE_AUTO_STRUCT(struct tensorboard_command, tensorboard_command_free)
