/* The objects that `drover render` prints, for any tool to apply. They depend only on the
 * request and a pod policy, and hold no token or secret. provision/rendered_run_setup.h
 * describes what the coordinator then sets up itself. */
#pragma once

#include "platform/kubernetes/manifest/pod_policy.h"
#include "platform/kubernetes/names.h"
#include "platform/platform.h"

/* True for a service that can run without drover: a fixed number of replicas that only run a
 * command. */
bool rendered_is_plain(const struct spec *spec);

/* Appends the keys that the user's own Secret must have. */
void rendered_list_secret_keys(const struct spec *spec, struct strlist *keys);

/* The policy for a namespace of which nothing is known. A coordinator then meets every common
 * requirement. Only with a shared volume does it keep the image's user, so that workers can read
 * its files. */
struct pod_policy rendered_default_policy(const struct spec *spec);

/* Sets `out` to a new array of the Deployment and the Service, for a spec that is
 * rendered_is_plain(). `image` replaces the spec's unless it is NULL. `project_key` is that of
 * manifest_plain_service(). */
MUST_CHECK int rendered_plain_service(const struct render_request *request, const char *image,
                                      const char *project_key, const struct pod_policy *policy,
                                      json_t **out, struct error *err);

/* Returns a new array of the objects for any other run, whose image has been built. It starts with
 * the root and submission ConfigMaps, and ends with the coordinator's Deployment. Changing `stamp`
 * restarts the coordinator. The project and the `owner`, which may be NULL, are only in the
 * submission's ConfigMap, so all other objects are the same whoever renders them. */
json_t *rendered_objects(const struct render_request *request, const char *owner,
                         const struct pod_policy *policy, const char *stamp);

/* Fills a zeroed submission from its ConfigMap. It borrows from `config_map`, except for
 * `settings`. Fails with ERR_INVALID if a key is missing. */
MUST_CHECK int rendered_read_submission(const json_t *config_map, struct submission *out,
                                        struct error *err);

/* False if the submission ConfigMap and this coordinator's Deployment are from different
 * renderings, as they are while a tool has applied only one. The image's code then does not match
 * the submission. */
bool rendered_is_for_this_pod(const json_t *config_map);
