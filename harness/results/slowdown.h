/* How much slower one program is than another, from one time per process. Pure functions, on the logarithms
 * of the times, so that 0.05 is about 5% slower. */
#pragma once

typedef struct slowdown {
  double mean;   /* the difference of the two means */
  double least;  /* the smaller of that, and the difference of the two fastest processes */
  double spread; /* the standard deviation between processes of one program */
  double p;      /* the chance of so large a mean, were the programs alike: Student's t, one-sided */
  int count;
} slowdown;

/* `count` times a side, at least two. */
slowdown slowdown_between(const double *base, const double *new, int count);

/* Half the width of the mean's 95% interval. */
double slowdown_margin(const slowdown *slowdown);

/* The chance that Student's t exceeds `t`. `degrees` is even. */
double student_tail(double t, int degrees);
