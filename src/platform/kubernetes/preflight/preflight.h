/* Whether a run can go on a cluster, found out before anything is created. */
#pragma once

#include "platform/kubernetes/manifest/manifest.h"
#include "platform/kubernetes/preflight/cluster_scan.h"

/* Stands in for the run in what is only rehearsed. */
extern const struct cluster_run preflight_run;

/* A zeroed one is empty. */
struct preflight {
    struct demands demands; /* for the coordinator's pod */
    const char *account;    /* an existing one for the coordinator; NULL to make the run's own */
    int64_t workers_fit;    /* now, by quota and by the nodes if those may be listed; -1 unknown */
};

/* Checks the image key, the user's rights, storage, the claims and pull secrets that the file
 * names, the nodes' architecture where it shows, and both kinds of pod by a dry run. It appends
 * warnings, and fails with cause and remedy only where the run could never start. */
MUST_CHECK int preflight_check(struct kube *kube, const struct spec *spec, struct preflight *out,
                               struct strlist *warnings, struct error *err);

/* For a run that has its claim, its account and a running coordinator: checks only the image key,
 * what the file names, and the workers. It leaves `demands` and `account` empty. */
MUST_CHECK int preflight_check_again(struct kube *kube, const struct spec *spec,
                                     struct preflight *out, struct strlist *warnings,
                                     struct error *err);

/* Two of its parts, for `drover doctor`. The second needs an image, and sets `demands` and
 * `workers_fit`. */
MUST_CHECK int preflight_check_pull_secrets(struct kube *kube, const struct spec *spec,
                                            struct strlist *warnings, struct error *err);
MUST_CHECK int preflight_check_pods(struct kube *kube, const struct spec *spec,
                                    const struct cluster_scan *scan, struct preflight *out,
                                    struct strlist *warnings, struct error *err);
