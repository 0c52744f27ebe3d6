/* A run as objects that any tool can apply: pure functions of its submission, with no owner, token
 * or secret in them. platform/kubernetes/provision/bootstrap.h has what its coordinator then does
 * for itself. */
#pragma once

#include "platform/kubernetes/names.h"
#include "spec/spec.h"
#include "wire/submission.h"

/* True for a service that can do without drover: its replicas are fixed, and just run a command. */
bool rendered_is_plain(const struct spec *spec);

/* Appends the keys that names_given() must have. */
void rendered_list_given(const struct spec *spec, struct strlist *keys);

/* Gives a new array of such a service's Deployment and Service. */
MUST_CHECK int rendered_plain_service(const struct cluster_run *run, const struct spec *spec,
                                      json_t **out, struct error *err);

/* A new array for any other run, whose image was built: the root, the papers, and at the end the
 * coordinator's Deployment. A new `stamp` restarts the coordinator. */
json_t *rendered_objects(const struct cluster_run *run, const struct spec *spec,
                         const struct submission *submission, const char *stamp);

/* Fills a zeroed submission, which borrows from the papers but for its `settings`. */
MUST_CHECK int rendered_read_papers(const json_t *papers, struct submission *out,
                                    struct error *err);

/* False if they and this coordinator's Deployment are from different renderings, as they are while
 * a tool is between the two. The image then holds other code than the papers go with. */
bool rendered_is_for_this_pod(const json_t *papers);
