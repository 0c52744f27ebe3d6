/* Reads the Secret that the user makes for a rendered run. The coordinator's pod does not refer to
 * it, so that manifests which need other keys cannot keep the pod from starting. */
#pragma once

#include "platform/kubernetes/coordinator_in_pod.h"
#include "spec/spec.h"

/* Appends NAME=VALUE for each key that the spec needs, and sets `missing_keys` to the others. */
MUST_CHECK int user_secret_read(struct coordinator_in_pod *in_pod, const struct spec *spec,
                                struct strlist *values, struct error *err);

/* Returns a clause on `missing_keys` with a remedy, which the caller frees, or NULL for none. */
char *user_secret_describe_missing(const struct coordinator_in_pod *in_pod);

/* If keys are missing, starts `secret_watch`, which restarts the coordinator once they exist. */
MUST_CHECK int user_secret_await(struct coordinator_in_pod *in_pod, struct error *err);
