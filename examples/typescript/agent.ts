import { Refusal, work } from "./reach.ts";

await work(async ({ task, call }) => {
  const { order, amount } = task.data;
  try {
    const { receipt } = await call("payments.refund", { order, amount });
    return { to: "paid", data: { receipt } };
  } catch (error) {
    if (error instanceof Refusal && error.code === "rejected") {
      return { to: "declined", data: { reason: error.message } };
    }
    throw error;
  }
});
