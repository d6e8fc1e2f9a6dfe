/* The program's commands. Each takes its own name as argv[0] and returns an exit_status. */
#pragma once

int command_run(int argc, char **argv);
int command_check(int argc, char **argv);
int command_exec(int argc, char **argv);
int command_record(int argc, char **argv);
int command_shapes(int argc, char **argv);
int command_step(int argc, char **argv);
int command_train(int argc, char **argv);
int command_reduce(int argc, char **argv);
int command_compare(int argc, char **argv);
int command_gate(int argc, char **argv);
int command_plot(int argc, char **argv);
int command_tune(int argc, char **argv);
int command_calibrate(int argc, char **argv);
int command_fit(int argc, char **argv);
int command_overhead(int argc, char **argv);
int command_list(int argc, char **argv);
int command_info(int argc, char **argv);
