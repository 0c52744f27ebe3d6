/* A task's configuration file. It lies beside the user's own, since files often name others by a
 * path from their own folder. Where that cannot be written, it lies in the work folder. */
#pragma once

#include "agent/runner/artifact_client.h"

/* Writes it, if the assignment has one, once the working folder is there. It is no output. */
MUST_CHECK int config_file_write(struct artifact_client *files, struct error *err);

/* The coordinator knows only the path in the work folder. This replaces it, within `words`, by the
 * one that the file was written to. */
void config_file_fill_in(const struct artifact_client *files, struct strlist *words);

void config_file_discard(struct artifact_client *files);
