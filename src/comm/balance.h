/* Splitting a number into factors that are as even as can be, for MPI_Dims_create(). */
#ifndef COMM_BALANCE_H
#define COMM_BALANCE_H

/* Gives `count` factors, largest first, with the least spread from first to last. Among equals, the
 * one with the least ratio of first to last wins, and then the one that is smaller earlier.
 * `product` and `count` are positive. */
void balance_factors(int product, int count, int *factors);

#endif
