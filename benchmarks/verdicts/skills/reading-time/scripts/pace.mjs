const WORDS_A_MINUTE = 200;

export function minutesFor(words) {
  return Math.ceil(words / WORDS_A_MINUTE);
}
