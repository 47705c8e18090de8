// Share links. The fragment is `v1.`, then the spec as raw deflate in URL-safe base64.

const VERSION = "v1.";
const MOST_BYTES = 4 << 20;

export async function toFragment(spec: string): Promise<string> {
  const packed = new Blob([spec]).stream().pipeThrough(new CompressionStream("deflate-raw"));
  const bytes = new Uint8Array(await new Response(packed).arrayBuffer());
  const base64 = btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));
  return VERSION + base64.replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
}

/** Throws an error whose message is for the user. */
export async function fromFragment(fragment: string): Promise<string> {
  if (!fragment.startsWith(VERSION)) {
    throw new Error(/^v\d+\./.test(fragment) ? "This link is from a newer jenkube." : "This is not a link to a spec.");
  }
  let size = 0;
  const limit = new TransformStream<Uint8Array, Uint8Array>({
    transform(chunk, output): void {
      size += chunk.length;
      if (size > MOST_BYTES) output.error();
      else output.enqueue(chunk);
    },
  });
  try {
    const binary = atob(fragment.slice(VERSION.length).replaceAll("-", "+").replaceAll("_", "/"));
    const packed = new Blob([Uint8Array.from(binary, (character) => character.charCodeAt(0))]).stream();
    return await new Response(packed.pipeThrough(new DecompressionStream("deflate-raw")).pipeThrough(limit)).text();
  } catch (cause) {
    throw new Error(size > MOST_BYTES ? "The spec in this link is over 4 MiB." : "This link is damaged, or was cut short.", { cause });
  }
}
