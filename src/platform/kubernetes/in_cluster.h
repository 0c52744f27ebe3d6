/* A coordinator's own place in its cluster. What can fail here waits for the network. */
#pragma once

#include "platform/kubernetes/api/client.h"
#include "platform/kubernetes/names.h"

/* The first argument with which this program becomes a coordinator in a pod. The run's name, its id
 * and its root's uid follow, or in place of that IN_CLUSTER_RENDERED. */
#define IN_CLUSTER_MODE "resident"
#define IN_CLUSTER_RENDERED "rendered"

#define IN_CLUSTER_RUN_DIR POD_STATE_DIR "/run"

struct in_cluster {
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
void in_cluster_add_command(const struct cluster_run *run, struct strlist *argv);
void in_cluster_add_rendered_command(const struct cluster_run *run, struct strlist *argv);

/* Borrows the run's strings. */
MUST_CHECK int in_cluster_open(const struct cluster_run *run, struct in_cluster **out,
                               struct error *err);

/* Takes in the variables that a client has brought, if any, and gives all that it has. */
void in_cluster_share_variables(struct in_cluster *in_cluster, struct strlist *variables);

/* Sets `agent_address`. */
MUST_CHECK int in_cluster_find_service(struct in_cluster *in_cluster, struct error *err);

/* Leaves the status of a run at rest where `ls` finds it; NULL takes it away. */
MUST_CHECK int in_cluster_publish(const struct in_cluster *in_cluster, const char *summary,
                                  struct error *err);

/* Leaves there why the run's state cannot be read, until the next in_cluster_publish(). */
MUST_CHECK int in_cluster_publish_damage(const struct in_cluster *in_cluster, const char *text,
                                         struct error *err);

void in_cluster_free(struct in_cluster *in_cluster);
DEFINE_AUTO(struct in_cluster, in_cluster_free)

/* Sets how many coordinators the run's Deployment keeps. */
MUST_CHECK int in_cluster_scale(struct kube *kube, const struct cluster_run *run, int replicas,
                                struct error *err);
