/* Recognises a link that other traffic uses too: its mean falls, while its peak stays right. This
 * applies to host links and to PCIe paths between GPUs. Nothing else uses the NVLinks or the memory
 * of an idle GPU, and a soak's peak is its best moment, which would hide a figure that sags. */
#pragma once

#include "model/host_result.h"

enum link_sharing {
    SHARING_NONE,
    /* The mean is 3% or more below the peak, the repeats disagree, or other guests of the machine
     * may be using the link. */
    SHARING_LIGHT,
    SHARING_HEAVY, /* the mean is 15% or more below the peak: a warning */
};

/* Repeats that differ by more than this share of their figure disagree. */
#define UNSTEADY_SPREAD 0.10

/* Returns the cell's best peak in any pass, or 0 when it has none, as in an imported log. */
double shared_link_peak(const Fb__TestResult *result, const Fb__Cell *cell);

/* Returns whether other guests may load the cell's link: it is a PCIe host link, in a virtual
 * machine with fewer than eight GPUs. */
bool shared_link_may_have_other_guests(const struct host_result *host, const Fb__TestResult *result,
                                       const Fb__Cell *cell);

/* Returns how much other traffic the cell shows. Whether its peak is right is for the caller to
 * decide. */
enum link_sharing shared_link_sharing(const struct host_result *host, const Fb__TestResult *result,
                                      const Fb__Cell *cell);

/* Returns the figure that others are compared with: the peak of a steady test on a lightly shared
 * link, and otherwise the mean. A slow link's peak would look right beside a shared link's mean. */
float shared_link_figure(const struct host_result *host, const Fb__TestResult *result,
                         const Fb__Cell *cell);

/* Returns a note that names the host's lightly shared links whose figures are low or unsteady, or
 * NULL when it has none. The host must have its findings: a GPU gets no note if a finding could
 * explain its figures. */
const char *shared_link_note(struct arena *arena, const struct host_result *host);
