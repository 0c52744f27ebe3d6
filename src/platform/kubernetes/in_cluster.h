/* A coordinator's own place in its cluster. What can fail here waits for the network. */
#pragma once

#include "platform/kubernetes/api/client.h"
#include "platform/kubernetes/names.h"

/* The first argument with which this program becomes a coordinator in a pod. The run's name, its id
 * and its root's uid follow, or in place of that RESIDENCE_RENDERED. */
#define RESIDENCE_MODE "resident"
#define RESIDENCE_RENDERED "rendered"

#define RESIDENCE_RUN_DIR POD_STATE_DIR "/run"

struct residence {
    struct kube *kube;
    struct cluster_run run;
    json_t *root; /* these two as they were at the start, if the run was rendered; otherwise NULL */
    json_t *papers;
    char *token;
    char *pod;
    char *agent_address;      /* the Service's, which agents dial */
    struct strlist variables; /* as the run's Secret has them */
};

/* The command of a coordinator's pod. */
void residence_add_command(const struct cluster_run *run, struct strlist *argv);
void residence_add_rendered_command(const struct cluster_run *run, struct strlist *argv);

/* Borrows the run's strings. */
MUST_CHECK int residence_open(const struct cluster_run *run, struct residence **out,
                              struct error *err);

/* Takes in the variables that a client has brought, if any, and gives all that it has. */
void residence_share_variables(struct residence *residence, struct strlist *variables);

/* Sets `agent_address`. */
MUST_CHECK int residence_find_service(struct residence *residence, struct error *err);

/* Leaves the status of a run at rest where `ls` finds it; NULL takes it away. */
MUST_CHECK int residence_publish(const struct residence *residence, const char *summary,
                                 struct error *err);

/* Leaves there why the run's state cannot be read, until the next residence_publish(). */
MUST_CHECK int residence_publish_damage(const struct residence *residence, const char *text,
                                        struct error *err);

void residence_free(struct residence *residence);
DEFINE_AUTO(struct residence, residence_free)

/* Sets how many coordinators the run's Deployment keeps. */
MUST_CHECK int residence_scale(struct kube *kube, const struct cluster_run *run, int replicas,
                               struct error *err);
