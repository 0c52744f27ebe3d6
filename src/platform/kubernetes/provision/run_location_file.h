/* A small file in a run's folder under DROVER_HOME, which records the run's cluster and namespace.
 */
#pragma once

#include "platform/kubernetes/api/client.h"

/* A zeroed struct is empty. */
struct run_location_file {
    struct kube_target target;
    const char *id;
    json_t *document; /* owns the strings of the other fields */
};

bool run_location_file_exists(const char *dir);

MUST_CHECK int run_location_file_write(const char *dir, const struct kube_target *target,
                                       const char *id, struct error *err);
MUST_CHECK int run_location_file_read(const char *dir, struct run_location_file *ref,
                                      struct error *err);

/* Opens the run's context from the current kubeconfig, or else from the files that were in use when
 * the reference was written. ERR_CONFLICT if the context now leads to another server. */
MUST_CHECK int run_location_file_connect(const struct run_location_file *ref, struct kube **out,
                                         struct error *err);

void run_location_file_free(struct run_location_file *ref);
DEFINE_AUTO_STRUCT(struct run_location_file, run_location_file_free)
